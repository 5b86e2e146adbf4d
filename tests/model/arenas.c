/* PROGRAM private|growing|shared THREADS OPERATIONS SEED: random calls on an arena, checked against
 * a shadow record of its blocks. */
#define ALIGNED_NO_MACROS
#include "aligned_arena.h"
#include "aligned_malloc.h"
#include "base/standard.h"
#include "hosts/host.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

/* Small enough for a fixed arena to run out now and then. */
#define ARENA_SIZE (192 * KIB)

enum { SLOTS = 512, ROUNDS = 10, THREADS_MAX = 16 };

/* A shared arena is mapped twice. A block is used only through the view that allocated it, as
 * ThreadSanitizer cannot tell that the two locks are one. */
static struct view {
    aligned_arena *arena;
    char *memory; /* NULL if the arena grows */
} views[2];

static struct slot {
    const struct view *view;
    char *block;
    size_t size;
    unsigned pattern;
} slots[SLOTS];

static atomic_bool is_taken[SLOTS];
static atomic_size_t obtained_bytes;
static uint64_t steps_per_round;

/* ---- Arenas ---- */

static void *obtain(void *unused, size_t size)
{
    (void)unused;
    obtained_bytes += size;
    return require_aligned(malloc(size), 1);
}

static void release(void *unused, void *memory, size_t size)
{
    (void)unused;
    obtained_bytes -= size;
    free(memory);
}

static char *map(int file)
{
    char *memory = mmap(NULL, ARENA_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    REQUIRE(memory != MAP_FAILED);
    return memory;
}

static void open_views(const char *kind)
{
    static const struct aligned_source source = {sizeof source, NULL, obtain, release};
    static char pool[ARENA_SIZE + 3];
    if (strcmp(kind, "shared") == 0) {
        int file = memfd_create("arena", 0);
        REQUIRE(file >= 0 && ftruncate(file, ARENA_SIZE) == 0);
        views[0].memory = map(file);
        views[1].memory = map(file);
        views[0].arena = aligned_arena_create(views[0].memory, ARENA_SIZE, ALIGNED_ARENA_SHARED);
        views[1].arena = aligned_arena_attach(views[1].memory, ARENA_SIZE);
    } else if (strcmp(kind, "growing") == 0) {
        views[0].arena = views[1].arena = aligned_arena_from(&source);
    } else {
        REQUIRE(strcmp(kind, "private") == 0);
        views[0].memory = views[1].memory = pool + 3;
        views[0].arena = views[1].arena = aligned_arena_create(pool + 3, ARENA_SIZE, 0);
    }
    REQUIRE(views[0].arena && views[1].arena);
}

static struct aligned_arena_stats measure(void)
{
    struct aligned_arena_stats stats;
    REQUIRE(aligned_arena_get_stats(views[0].arena, &stats, sizeof stats) == 0);
    REQUIRE(stats.live_bytes <= stats.peak_bytes && stats.peak_bytes < stats.capacity_bytes);
    return stats;
}

/* The same in both views. */
static uintptr_t place_of(const struct slot *slot)
{
    return (uintptr_t)slot->block - (uintptr_t)slot->view->memory;
}

/* ---- Calls ---- */

static void free_slot(struct slot *slot, size_t way)
{
    if (way == 0)
        aligned_arena_free(slot->view->arena, slot->block);
    else
        (way == 1 ? aligned_free : free)(slot->block);
    *slot = (struct slot){0};
}

static char *allocate(struct slot *slot, size_t align, size_t size, bool is_zeroed)
{
    if (!is_zeroed)
        return aligned_arena_malloc(slot->view->arena, align, size);
    char *block = aligned_arena_calloc(slot->view->arena, align, 1, size);
    REQUIRE(!block || is_all_zero(block, size));
    return block;
}

static char *resize(struct slot *slot, size_t align, size_t size, size_t way)
{
    if (way == 0)
        return aligned_arena_realloc(slot->view->arena, slot->block, align, size);
    return way == 1 || align > MALLOC_ALIGN ? aligned_realloc(slot->block, align, size)
                                            : realloc(slot->block, size);
}

static void step(struct slot *slot, uint64_t *seed)
{
    size_t way = random_below(seed, 3);
    size_t align = (size_t)1 << random_below(seed, random_below(seed, 8) == 0 ? 14 : 8);
    size_t size = 1 + random_below(seed, (size_t)32 << random_below(seed, 9));
    REQUIRE(pattern_holds(slot->block, slot->size, slot->pattern));
    if (slot->block && random_below(seed, 3) != 0) {
        free_slot(slot, way);
        return;
    }
    if (!slot->block)
        slot->view = &views[random_below(seed, COUNT_OF(views))];
    char *block =
        slot->block ? resize(slot, align, size, way) : allocate(slot, align, size, way == 0);
    if (!block) {
        REQUIRE(errno == ENOMEM && slot->view->memory);
        return;
    }
    REQUIRE(is_aligned(block, align));
    REQUIRE(pattern_holds(block, min_size(size, slot->size), slot->pattern));
    *slot = (struct slot){slot->view, block, size, (unsigned)random_below(seed, 251)};
    REQUIRE(!slot->view->memory || place_of(slot) <= ARENA_SIZE - size);
    pattern_write(block, size, slot->pattern);
}

static void *work(void *argument)
{
    uint64_t *seed = argument;
    for (uint64_t made = 0; made < steps_per_round; made++) {
        size_t index = random_below(seed, SLOTS);
        if (atomic_exchange_explicit(&is_taken[index], true, memory_order_acquire))
            continue;
        step(&slots[index], seed);
        atomic_store_explicit(&is_taken[index], false, memory_order_release);
        if (index == 0)
            measure();
    }
    return NULL;
}

/* ---- Rounds ---- */

static void check_all(void)
{
    size_t blocks = 0;
    size_t bytes = 0;
    for (const struct slot *slot = slots; slot < slots + SLOTS; slot++) {
        if (!slot->block)
            continue;
        REQUIRE(pattern_holds(slot->block, slot->size, slot->pattern));
        for (const struct slot *other = slots; other < slots + SLOTS; other++)
            REQUIRE(other == slot || !other->block ||
                    place_of(other) - place_of(slot) >= slot->size);
        blocks++;
        bytes += slot->size;
    }
    struct aligned_arena_stats stats = measure();
    REQUIRE(stats.live_blocks == blocks);
    REQUIRE(stats.live_bytes >= bytes && stats.live_bytes <= bytes + 96 * blocks);
}

/* With one, the process never starts a thread, and a private arena takes no lock. */
static void run_round(size_t thread_count, uint64_t *seed)
{
    pthread_t threads[THREADS_MAX];
    uint64_t seeds[THREADS_MAX];
    for (size_t i = 1; i < thread_count; i++) {
        seeds[i] = scramble(random_below(seed, SIZE_MAX));
        REQUIRE(pthread_create(&threads[i], NULL, work, &seeds[i]) == 0);
    }
    work(seed);
    for (size_t i = 1; i < thread_count; i++)
        pthread_join(threads[i], NULL);
    check_all();
}

int main(int argc, char **argv)
{
    REQUIRE(argc == 5);
    size_t threads = strtoul(argv[2], NULL, 10);
    uint64_t seed = strtoull(argv[4], NULL, 10);
    REQUIRE(threads > 0 && threads <= THREADS_MAX);
    steps_per_round = strtoull(argv[3], NULL, 10) / threads / ROUNDS;
    open_views(argv[1]);
    uint64_t whole = measure().largest_free_bytes;

    for (int round = 0; round < ROUNDS; round++) {
        run_round(threads, &seed);
        if (round == ROUNDS / 2) {
            REQUIRE(aligned_arena_reset(views[1].arena) == 0);
            memset(slots, 0, sizeof slots);
        }
    }
    for (struct slot *slot = slots; slot < slots + SLOTS; slot++) {
        if (slot->block)
            free_slot(slot, 0);
    }
    REQUIRE(measure().live_bytes == 0 && measure().largest_free_bytes >= whole);
    aligned_arena_destroy(views[0].arena);
    REQUIRE(obtained_bytes == 0);
#ifdef ON_INTERNAL_LIBRARY
    /* LeakSanitizer cannot see the records of what the heap keeps. */
    malloc_trim(0);
#endif
    printf("%" PRIu64 " operations\n", steps_per_round * threads * ROUNDS);
    return EXIT_SUCCESS;
}
