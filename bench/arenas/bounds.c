/* The worst cases of a fixed arena, in space and in time. Every run makes the same calls.
 *
 * bounds space ALIGN: prints the percentage of 1 MiB that 240-byte blocks fill, and the least
 *     percentage that one block gets after a churn.
 * bounds suspects LIVE: makes a million calls among LIVE blocks, on a copy of the arena's code that
 *     counts basic blocks. Prints the numbers of the calls that ran the most.
 * bounds replay LIVE NUMBER...: makes the same calls on the real library, and then a request that
 *     is refused. That and the numbered calls are marked, for callgrind to count. */
#include "../workload.h"
#include "arena/arena.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

enum { CALLS = 1000000, SUSPECTS = 100, CHURNS = 20 };
#define POOL_SIZE (512 * MIB)

void fail_workload(const char *problem)
{
    fprintf(stderr, "%s\n", problem);
    exit(EXIT_FAILURE);
}

static void *map(size_t size)
{
    return checked(mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
                   4 * KIB);
}

/* Most blocks are small. One in 16 has up to 4 KiB, at an alignment of up to 1 KiB. */
static size_t next_request(uint64_t *random, size_t *align)
{
    bool is_big = random_below(random, 16) == 0;
    *align = (size_t)16 << random_below(random, is_big ? 7 : 3);
    return 1 + random_below(random, is_big ? 4 * KIB : 256);
}

/* ---- Space ---- */

/* There are more slots than fit, so the arena is often full. */
static void churn_and_free(aligned_arena *arena, uint64_t random)
{
    static void *blocks[4096];
    for (size_t i = 0; i < CALLS / CHURNS; i++) {
        size_t align;
        size_t size = next_request(&random, &align);
        void **slot = &blocks[random_below(&random, COUNT_OF(blocks))];
        aligned_arena_free(arena, *slot);
        *slot = aligned_arena_malloc(arena, align, size);
    }
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        aligned_arena_free(arena, blocks[i]);
        blocks[i] = NULL;
    }
}

static size_t biggest_block(aligned_arena *arena, size_t align)
{
    for (size_t size = MIB; size > 0; size -= 16) {
        void *block = aligned_arena_malloc(arena, align, size);
        if (block) {
            aligned_arena_free(arena, block);
            return size;
        }
    }
    return 0;
}

static void print_space(size_t align)
{
    aligned_arena *arena = aligned_arena_create(map(MIB), MIB, 0);
    size_t biggest = MIB;
    for (uint64_t seed = 1; seed <= CHURNS; seed++) {
        churn_and_free(arena, seed);
        biggest = min_size(biggest, biggest_block(arena, align));
    }
    size_t payload = 0;
    while (aligned_arena_malloc(arena, align, 240))
        payload += 240;
    printf("%.1f %.1f\n", 100.0 * (double)payload / MIB, 100.0 * (double)biggest / MIB);
}

/* ---- The slowest call ---- */

struct subject {
    aligned_arena *arena;
    void *(*allocate)(aligned_arena *arena, size_t align, size_t size);
    void (*release)(aligned_arena *arena, void *block);
    void (*before)(size_t call);
    void (*after)(size_t call);
};

static void make_calls(const struct subject *subject, size_t live)
{
    void **blocks = map(live * sizeof *blocks);
    uint64_t random = 1;
    size_t align;
    for (size_t i = 0; i < live; i++) {
        size_t size = next_request(&random, &align);
        blocks[i] = checked(subject->allocate(subject->arena, align, size), align);
    }
    for (size_t call = 0; call < CALLS; call += 2) {
        void **slot = &blocks[random_below(&random, live)];
        size_t size = next_request(&random, &align);
        subject->before(call);
        subject->release(subject->arena, *slot);
        subject->after(call);
        subject->before(call + 1);
        *slot = checked(subject->allocate(subject->arena, align, size), align);
        subject->after(call + 1);
    }
}

static size_t basic_blocks;
static struct suspect {
    size_t call;
    size_t basic_blocks;
} suspects[SUSPECTS]; /* the slowest is last */

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the compiler's name */
void __sanitizer_cov_trace_pc(void);
void __sanitizer_cov_trace_pc(void)
{
    basic_blocks++;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static void start_counting(size_t call)
{
    (void)call;
    basic_blocks = 0;
}

static void rank(size_t call)
{
    for (size_t i = 0; i < SUSPECTS && suspects[i].basic_blocks < basic_blocks; i++) {
        if (i > 0)
            suspects[i - 1] = suspects[i];
        suspects[i] = (struct suspect){call, basic_blocks};
    }
}

static void print_suspects(size_t live)
{
    aligned_arena *arena = arena_format(map(POOL_SIZE), POOL_SIZE, ARENA_PRIVATE, NULL);
    make_calls(&(struct subject){arena, arena_allocate, arena_free, start_counting, rank}, live);
    if (suspects[0].basic_blocks == 0)
        fail_workload("no basic blocks were counted");
    for (size_t i = 0; i < SUSPECTS; i++)
        printf("%zu\n", suspects[i].call);
}

static bool is_marked[CALLS];
static volatile bool is_in_marked_call;

/* The driver gives callgrind the names of these two. */
static NOINLINE void marked_call_begins(void)
{
    is_in_marked_call = true;
}

static NOINLINE void marked_call_ends(void)
{
    is_in_marked_call = false;
}

static void begin_if_marked(size_t call)
{
    if (is_marked[call])
        marked_call_begins();
}

static void end_if_marked(size_t call)
{
    if (is_marked[call])
        marked_call_ends();
}

static void replay(size_t live, char **numbers)
{
    for (; *numbers; numbers++)
        is_marked[strtoul(*numbers, NULL, 10) % CALLS] = true;
    aligned_arena *arena = aligned_arena_create(map(POOL_SIZE), POOL_SIZE, 0);
    make_calls(&(struct subject){arena, aligned_arena_malloc, aligned_arena_free, begin_if_marked,
                                 end_if_marked},
               live);
    /* Before it refuses, the arena merges all the blocks that wait in its quick lists. */
    marked_call_begins();
    void *block = aligned_arena_malloc(arena, 16, POOL_SIZE);
    marked_call_ends();
    if (block)
        fail_workload("the last request was not refused");
}

int main(int argc, char **argv)
{
    size_t number = argc > 2 ? strtoul(argv[2], NULL, 10) : 0;
    if (number > 0 && strcmp(argv[1], "space") == 0)
        print_space(number);
    else if (number > 0 && strcmp(argv[1], "suspects") == 0)
        print_suspects(number);
    else if (number > 0 && strcmp(argv[1], "replay") == 0)
        replay(number, argv + 3);
    else
        fail_workload("usage: bounds space ALIGN | suspects LIVE | replay LIVE NUMBER...");
    return EXIT_SUCCESS;
}
