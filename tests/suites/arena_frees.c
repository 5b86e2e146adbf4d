/* The functions that take a block without being told its arena. The suite "frees" needs libaligned
 * to be the process's malloc, and "aligned_frees" does not. */
#include "aligned_malloc.h"
#include "support/arenas.h"

#include <pthread.h>

static void *aligned_resize(void *block, size_t size)
{
    return aligned_realloc(block, 16, size);
}

struct way {
    void (*release)(void *block);
    void *(*resize)(void *block, size_t size);
};

static const struct way standard = {free, realloc};
static const struct way aligned = {aligned_free, aligned_resize};

/* The block must stay in its arena, and leave that as it was. */
static void round_trip(const struct way *way, aligned_arena *arena, size_t size)
{
    uint64_t before = stats_of(arena).live_blocks;
    void *block = ALIGNED(aligned_arena_malloc(arena, 64, size), 64);
    void *neighbour = ALIGNED(aligned_arena_malloc(arena, 16, size), 16);
    pattern_write(block, size, 1);
    block = ALIGNED(way->resize(block, 3 * size), 16);
    EXPECT(pattern_holds(block, size, 1) && stats_of(arena).live_blocks == before + 2);
    EXPECT(stats_of(arena).live_bytes >= 4 * size);
    errno = EDOM;
    way->release(neighbour);
    way->release(block);
    EXPECT(errno == EDOM && stats_of(arena).live_blocks == before);
}

static void every_kind(const struct way *way)
{
    aligned_arena *shared = aligned_arena_create(guarded_memory(MIB), MIB, ALIGNED_ARENA_SHARED);
    aligned_arena *extended = fixed_arena(4 * KIB);
    EXPECT(aligned_arena_add(extended, guarded_memory(MIB), MIB) == 0);
    for (size_t size = 1; size < 200 * KIB; size *= 7) {
        round_trip(way, shared, size);
        round_trip(way, extended, size);
        void *other = ALIGNED(way->resize(malloc(size), 2 * size), 16);
        way->release(other);
    }
    void *block = aligned_arena_malloc(shared, 16, 100);
    EXPECT_FAILS(way->resize(block, 2 * MIB), ENOMEM);
    way->release(block);
}

static void nested(const struct way *way)
{
    aligned_arena *outer = fixed_arena(MIB);
    void *memory = aligned_arena_malloc(outer, 16, 100 * KIB);
    aligned_arena *middle = aligned_arena_create(memory, 100 * KIB, 0);
    void *inner_memory = aligned_arena_malloc(middle, 16, 8 * KIB);
    aligned_arena *inner = aligned_arena_create(inner_memory, 8 * KIB, 0);
    round_trip(way, inner, 100);
    round_trip(way, middle, 100);
    round_trip(way, outer, 100);
    aligned_arena_destroy(inner);
    way->release(inner_memory);
    EXPECT(stats_of(middle).live_blocks == 0);

    /* A reset ends the arenas inside, and so does freeing their memory. */
    EXPECT(aligned_arena_reset(outer) == 0);
    round_trip(way, outer, 100);
    memory = aligned_arena_malloc(outer, 16, 100 * KIB);
    round_trip(way, aligned_arena_create(memory, 100 * KIB, 0), 100);
    way->release(memory);
    round_trip(way, outer, 100);
}

static void inside_malloc_blocks(const struct way *way)
{
    for (size_t size = 4 * KIB; size <= 16 * MIB; size *= 4) {
        void *memory = malloc(size);
        aligned_arena *arena = aligned_arena_create(memory, size, 0);
        round_trip(way, arena, 100);
        round_trip(way, arena, size / 8);
        aligned_arena_destroy(arena);
        way->release(memory);
    }
}

static void *come_and_go(void *stop)
{
    char *memory = guarded_memory(200 * 4 * KIB);
    do {
        aligned_arena *arenas[200];
        for (size_t i = 0; i < COUNT_OF(arenas); i++)
            arenas[i] = aligned_arena_create(memory + i * 4 * KIB, 4 * KIB, 0);
        for (size_t i = 0; i < COUNT_OF(arenas); i++)
            aligned_arena_destroy(arenas[i]);
    } while (!*(atomic_bool *)stop);
    return NULL;
}

/* They lie end to end, are made out of order, and others come and go meanwhile. */
static void many(const struct way *way)
{
    enum { COUNT = 300 };
    aligned_arena *arenas[COUNT];
    char *memory = guarded_memory(COUNT * 4 * KIB);
    atomic_bool stop = false;
    pthread_t thread;
    EXPECT(pthread_create(&thread, NULL, come_and_go, &stop) == 0);
    for (size_t i = 0; i < COUNT; i++)
        arenas[i] = aligned_arena_create(memory + i * 7 % COUNT * 4 * KIB, 4 * KIB, 0);
    for (size_t i = 0; i < COUNT; i++) {
        round_trip(way, arenas[COUNT - 1], 100);
        round_trip(way, arenas[i], 100);
        aligned_arena_destroy(arenas[i]);
    }
    stop = true;
    pthread_join(thread, NULL);
}

#define BOTH_WAYS(name, function)                                                                  \
    START_TEST(free_and_realloc_##name)                                                            \
    {                                                                                              \
        function(&standard);                                                                       \
    }                                                                                              \
    END_TEST                                                                                       \
    START_TEST(aligned_free_and_realloc_##name)                                                    \
    {                                                                                              \
        function(&aligned);                                                                        \
    }                                                                                              \
    END_TEST

BOTH_WAYS(in_every_kind, every_kind)
BOTH_WAYS(in_nested_arenas, nested)
BOTH_WAYS(inside_malloc_blocks, inside_malloc_blocks)
BOTH_WAYS(in_many_arenas, many)

START_TEST(usable_size_is_the_arenas)
{
    aligned_arena *arena = fixed_arena(4 * KIB);
    void *block = aligned_arena_malloc(arena, 16, 100);
    EXPECT(malloc_usable_size(block) == stats_of(arena).live_bytes);
}
END_TEST

START_TEST(blocks_of_the_main_arena_are_taken_too)
{
    aligned_arena *heap = aligned_arena_main();
    for (size_t size = 1; size < 4 * MIB; size *= 9) {
        void *block = ALIGNED(aligned_arena_calloc(heap, 128, 1, size), 128);
        EXPECT(is_all_zero(block, size));
        pattern_write(block, size, 1);
        block = ALIGNED(aligned_realloc(block, 256, 2 * size), 256);
        block = ALIGNED(aligned_arena_realloc(heap, block, 512, size), 512);
        EXPECT(pattern_holds(block, size, 1));
        aligned_free(block);
    }
    aligned_arena *arena = fixed_arena(4 * KIB);
    void *block = aligned_arena_realloc(heap, aligned_arena_malloc(arena, 16, 1), 16, 160);
    EXPECT(stats_of(arena).live_bytes == 160);
    aligned_arena_free(heap, block);
    EXPECT(stats_of(arena).live_blocks == 0);
}
END_TEST

SUITE(frees, free_and_realloc_in_every_kind, free_and_realloc_in_nested_arenas,
      free_and_realloc_inside_malloc_blocks, free_and_realloc_in_many_arenas,
      usable_size_is_the_arenas)
SUITE(aligned_frees, aligned_free_and_realloc_in_every_kind,
      aligned_free_and_realloc_in_nested_arenas, aligned_free_and_realloc_inside_malloc_blocks,
      aligned_free_and_realloc_in_many_arenas, blocks_of_the_main_arena_are_taken_too)
