/* contract SEED HABITS: checks the memory contract against the kernel's figures, after each of so
 * many habits, chosen at random. The clock moves only when the test says so. */
#include "base/os.h"
#include "base/standard.h"
#include "heap/heap.h"
#include "heap/pages/run.h"
#include "heap/pages/size_class.h"
#include "hosts/host.h"
#include "internal/checker.h"
#include "internal/world.h"

#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

enum { SLOTS = 1 << 19, PAGE_SLOTS = 1 << 22, SLEEPERS = 3 };
#define LIVE_MAX (160 * MIB)
/* The heap's records, and the threads' stacks. */
#define NOT_KEPT (3 * MIB)

static struct held {
    char *block;
    size_t size;
} held[SLOTS];
static size_t held_count;

/* How many live blocks lie in each page. */
static uint16_t users[PAGE_SLOTS];
static size_t live;
/* The live bytes, with their rounding and the pages that they pin. */
static size_t covered;
static size_t most_covered;
static size_t in_used_spans;
static size_t in_runs;
static size_t resident_at_start;
static uint64_t random_state;

static size_t roll(size_t sides)
{
    return random_below(&random_state, sides);
}

static size_t any_size_up_to(size_t most)
{
    size_t bound = max_size(most >> roll(floor_log2(most) - 3), 32);
    return bound / 2 + roll(bound / 2);
}

/* Rule 2 leaves out the free pages of a span that has a live block. */
static void count_span(const void *block, int sign)
{
    static uint16_t live_blocks[1 << 18];
    if (!size_class_has_spans(page_map_class(block)))
        return;
    const struct run *span = page_map_run(block);
    uint16_t *blocks = &live_blocks[(uintptr_t)span->start / GRANULE % COUNT_OF(live_blocks)];
    in_used_spans += *blocks == (sign < 0) ? (size_t)sign * span->size : 0;
    *blocks = (uint16_t)(*blocks + sign);
}

static void count(struct held *slot, int sign)
{
    size_t page = (size_t)getpagesize();
    size_t usable = malloc_usable_size(slot->block);
    live += (size_t)sign * slot->size;
    count_span(slot->block, sign);
    if (usable > SPAN_BLOCK_MAX) {
        covered += (size_t)sign * (usable + page);
        in_runs += (size_t)sign * (usable + page);
    } else {
        uintptr_t start = (uintptr_t)slot->block;
        for (size_t i = start / page; i <= (start + usable - 1) / page; i++) {
            uint16_t *user_count = &users[i % PAGE_SLOTS];
            covered += *user_count == (sign < 0) ? (size_t)sign * page : 0;
            *user_count = (uint16_t)(*user_count + sign);
        }
    }
    most_covered = max_size(most_covered, covered);
}

static void touch(char *block, size_t from, size_t size)
{
    REQUIRE(block);
    for (size_t offset = round_up(from, 4 * KIB); offset < size; offset += 4 * KIB)
        block[offset] = 1;
    block[size - 1] = 1;
}

static void drop(size_t index)
{
    count(&held[index], -1);
    free(held[index].block);
    held[index] = held[--held_count];
}

/* Returns the index of the new block. */
static size_t add(size_t size, size_t form)
{
    while (held_count > 0 && (held_count == SLOTS || live + size > LIVE_MAX))
        drop(roll(held_count));
    char *block = form == 0   ? calloc(1, size)
                  : form == 1 ? memalign((size_t)64 << roll(size < 4 * KIB ? 2 : 7), size)
                              : malloc(size);
    touch(block, 0, size);
    held[held_count] = (struct held){block, size};
    count(&held[held_count], 1);
    return held_count++;
}

static void resize(size_t index, size_t size)
{
    struct held *slot = &held[index];
    count(slot, -1);
    slot->block = realloc(slot->block, size);
    touch(slot->block, slot->size, size);
    slot->size = size;
    count(slot, 1);
}

/* ---- Habits ---- */

static void grow_by_realloc(void)
{
    size_t goal = any_size_up_to(64 * MIB) + MIB;
    size_t divisor = (size_t)1 << roll(5);
    for (size_t rounds = 1 + roll(3); rounds > 0; rounds--) {
        size_t index = add(1000, roll(4));
        while (held[index].size < goal)
            resize(index, min_size(held[index].size + held[index].size / divisor, goal));
        if (roll(4) > 0)
            drop(index);
    }
}

static void shrink_by_realloc(void)
{
    size_t size = any_size_up_to(16 * MIB) + 256 * KIB;
    for (size_t rounds = 1 + roll(12); rounds > 0; rounds--)
        resize(add(size, roll(4)), 1 + roll(size / 4));
}

static void double_by_copy(void)
{
    size_t goal = any_size_up_to(32 * MIB) + MIB;
    for (size_t size = 1000 + roll(1000); size < goal; size *= 2) {
        size_t index = add(size, 2);
        if (index > 0 && held[index - 1].size == size / 2)
            drop(index - 1);
    }
}

/* A few blocks may survive it. */
static void burst(void)
{
    size_t size = any_size_up_to(32 * MIB);
    size_t form = roll(4);
    size_t blocks = min_size((16 * MIB + roll(128 * MIB)) / size + 1, 100000);
    for (size_t i = 0; i < blocks; i++)
        add(size + roll(size / 4), form);
    size_t survivors = roll(2) * blocks / 100;
    size_t first = excess_over(held_count, blocks);
    bool is_in_order = roll(2);
    while (held_count > first + survivors)
        drop(is_in_order ? held_count - 1 : first + roll(held_count - first));
}

static void churn(void)
{
    size_t most = any_size_up_to(8 * MIB) + 64;
    for (size_t bytes = 0, calls = 0; bytes < 64 * MIB && calls < 30000; calls++) {
        if (held_count > 0)
            drop(roll(held_count));
        size_t size = any_size_up_to(most);
        add(size, roll(8));
        bytes += size;
    }
}

static void fill(void)
{
    size_t size = any_size_up_to(MIB);
    for (size_t blocks = min_size(roll(96 * MIB) / size, 100000); blocks > 0; blocks--)
        add(size, 2);
}

static void evict(void)
{
    for (size_t left = held_count * roll(3) / 50; held_count > left;)
        drop(roll(held_count));
}

/* ---- Threads ---- */

static void (*habit)(void);
static sem_t turns[SLEEPERS];
static sem_t done;

static void *sleep_between_turns(void *turn)
{
    while (!turn || sem_wait(turn) == 0) {
        habit();
        sem_post(&done);
        if (!turn)
            break;
    }
    return NULL;
}

/* In this thread, in one that then ends, or in one that then sleeps. */
static void run_habit(void)
{
    size_t who = roll(SLEEPERS + 3);
    pthread_t thread;
    if (who > SLEEPERS) {
        habit();
        return;
    }
    if (who == SLEEPERS)
        REQUIRE(pthread_create(&thread, NULL, sleep_between_turns, NULL) == 0 &&
                pthread_join(thread, NULL) == 0);
    else
        sem_post(&turns[who]);
    sem_wait(&done);
}

/* ---- The rules ---- */

static size_t kept(void)
{
    /* The records of spans take up to a hundredth of their size. */
    return excess_over(probe_resident(),
                       resident_at_start + covered + NOT_KEPT + most_covered / 100);
}

static void require_at_most(const char *what, size_t bytes, size_t bound)
{
    if (bytes > bound)
        fprintf(stderr, "%s %zu KiB, bound %zu, live %zu\n", what, bytes / KIB, bound / KIB,
                live / KIB);
    REQUIRE(bytes <= bound);
}

static void check_decay(void)
{
    /* With no call at all meanwhile, or with a few. */
    for (size_t steps = 1 + roll(2) * roll(20), step = 0; step < steps; step++) {
        world_advance_clock((uint32_t)(2000 / steps + 1));
        free(malloc(100));
    }
    /* A call purges only a little, so it takes several. */
    for (size_t calls = 0; calls < 300; calls++) {
        size_t before = probe_proc_size("/proc/self/status", "RssAnon:");
        free(malloc(100));
        require_at_most("two calls purged",
                        excess_over(before, probe_proc_size("/proc/self/status", "RssAnon:")),
                        20 * MIB);
    }
    bool has_sleepers_blocks = !os_is_single_threaded() && !probe_can_reclaim_from_sleepers();
    size_t unpurged = os_is_single_threaded() && most_covered < 8 * MIB ? 8 * MIB : MIB;
    require_at_most("after decay, kept", kept(), has_sleepers_blocks ? 32 * MIB : unpurged);
}

int main(int argc, char **argv)
{
    static void (*const habits[])(void) = {
        grow_by_realloc, shrink_by_realloc, double_by_copy, burst, churn, fill, evict};
    REQUIRE(argc == 3);
    random_state = strtoull(argv[1], NULL, 10);
    size_t habit_count = strtoul(argv[2], NULL, 10);
    size_t threads_from = roll(habit_count);
    world_advance_clock(0);
    memset(held, 0, sizeof held);
    memset(users, 0, sizeof users);
    sem_init(&done, 0, 0);
    free(malloc(1));
    resident_at_start = probe_resident();

    for (size_t turn = 0; turn < habit_count; turn++) {
        for (size_t i = 0; turn == threads_from && i < SLEEPERS; i++) {
            sem_init(&turns[i], 0, 0);
            REQUIRE(pthread_create(&(pthread_t){0}, NULL, sleep_between_turns, &turns[i]) == 0);
        }
        habit = habits[roll(COUNT_OF(habits))];
        (turn < threads_from ? habit : run_habit)();
        check_whole_heap();
        require_at_most("peak", probe_peak_resident() - resident_at_start,
                        most_covered + most_covered / 10 + 16 * MIB);
        require_at_most("kept", excess_over(kept() + covered, in_used_spans + in_runs),
                        max_size(64 * MIB, live / 2));
        /* The gauge counts a cached block's bytes, and not the rest of the page that it pins. */
        require_at_most("kept, beyond what the gauge shows", kept(), heap_usage().kept + 16 * MIB);
        world_advance_clock((uint32_t)roll(300));
        if (roll(5) == 0)
            check_decay();
    }
    puts("the contract holds");
    return EXIT_SUCCESS;
}
