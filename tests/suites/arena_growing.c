/* Arenas that grow from a source. */
#include "support/arenas.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

/* A source on malloc. It refuses anything over its limit. */
struct supply {
    size_t limit;
    size_t skew;
    atomic_size_t pieces;
    atomic_size_t bytes;
};

static void *obtain(void *context, size_t size)
{
    struct supply *supply = context;
    errno = EAGAIN;
    char *memory = size <= supply->limit ? malloc(size + supply->skew) : NULL;
    if (!memory)
        return NULL;
    supply->pieces++;
    supply->bytes += size;
    return memset(memory + supply->skew, 0xa5, size);
}

static void release(void *context, void *memory, size_t size)
{
    struct supply *supply = context;
    supply->pieces--;
    supply->bytes -= size;
    memset(memory, 0xa5, size);
    free((char *)memory - supply->skew);
}

static aligned_arena *arena_on(struct supply *supply)
{
    return aligned_arena_from(
        &(struct aligned_source){sizeof(struct aligned_source), supply, obtain, release});
}

static void expect_all_returned(aligned_arena *arena, struct supply *supply)
{
    aligned_arena_destroy(arena);
    EXPECT(supply->pieces == 0 && supply->bytes == 0);
}

START_TEST(an_arena_grows_for_any_request_and_returns_it_all)
{
    for (size_t skew = 0; skew < 16; skew += 5) {
        struct supply supply = {.limit = SIZE_MAX, .skew = skew};
        aligned_arena *arena = arena_on(&supply);
        errno = EDOM;
        for (size_t size = 1; size <= MIB; size *= 4) {
            memset(ALIGNED(aligned_arena_malloc(arena, 16, size), 16), 1, size);
            memset(ALIGNED(aligned_arena_malloc(arena, size, size), size), 1, size);
        }
        EXPECT(errno == EDOM && stats_of(arena).capacity_bytes == supply.bytes);
        expect_all_returned(arena, &supply);
    }
}
END_TEST

START_TEST(it_grows_in_few_steps_and_reuses_them_after_a_reset)
{
    struct supply supply = {.limit = SIZE_MAX};
    aligned_arena *arena = arena_on(&supply);
    for (int i = 0; i < 8000; i++)
        ALIGNED(aligned_arena_malloc(arena, 64, 1000), 64);
    size_t pieces = supply.pieces;
    EXPECT(pieces < 30 && supply.bytes < 12 * MIB && aligned_arena_reset(arena) == 0);
    for (int i = 0; i < 8000; i++)
        ALIGNED(aligned_arena_malloc(arena, 64, 1000), 64);
    EXPECT(supply.pieces == pieces);
}
END_TEST

START_TEST(a_failing_source_gives_enomem_and_may_recover)
{
    struct supply supply = {.limit = 0};
    EXPECT_FAILS(arena_on(&supply), ENOMEM);
    supply.limit = SIZE_MAX;
    aligned_arena *arena = arena_on(&supply);
    void *block = ALIGNED(aligned_arena_malloc(arena, 64, 100), 64);
    pattern_write(block, 100, 1);
    EXPECT_FAILS(aligned_arena_malloc(arena, 64, opaque(SIZE_MAX - 100)), ENOMEM);
    supply.limit = 0;
    EXPECT(fill_arena(arena, 64, 100) > 0);
    EXPECT_FAILS(aligned_arena_realloc(arena, block, 64, MIB), ENOMEM);
    supply.limit = SIZE_MAX;
    EXPECT(pattern_holds(ALIGNED(aligned_arena_realloc(arena, block, 64, MIB), 64), 100, 1));
    expect_all_returned(arena, &supply);
}
END_TEST

START_TEST(a_stingy_source_is_asked_for_less)
{
    struct supply supply = {.limit = 4 * KIB};
    aligned_arena *arena = arena_on(&supply);
    for (int i = 0; i < 2000; i++)
        ALIGNED(aligned_arena_malloc(arena, 64, 200), 64);
    EXPECT(supply.pieces > 100);
    EXPECT_FAILS(aligned_arena_malloc(arena, 64, 4 * KIB), ENOMEM);
    expect_all_returned(arena, &supply);
}
END_TEST

START_TEST(added_memory_is_not_released_to_the_source)
{
    struct supply supply = {.limit = SIZE_MAX};
    aligned_arena *arena = arena_on(&supply);
    EXPECT(aligned_arena_add(arena, guarded_memory(MIB), MIB) == 0);
    ALIGNED(aligned_arena_malloc(arena, 64, MIB / 2), 64);
    EXPECT(supply.pieces == 1);
    expect_all_returned(arena, &supply);
}
END_TEST

START_TEST(a_source_needs_its_size_and_obtain_but_not_release)
{
    struct supply supply = {.limit = SIZE_MAX};
    struct aligned_source source = {sizeof source - 1, &supply, obtain, NULL};
    EXPECT_FAILS(aligned_arena_from(NULL), EINVAL);
    EXPECT_FAILS(aligned_arena_from(&source), EINVAL);
    source.size = sizeof source;
    aligned_arena *arena = aligned_arena_from(&source);
    source.obtain = NULL;
    EXPECT_FAILS(aligned_arena_from(&source), EINVAL);
    ALIGNED(aligned_arena_malloc(arena, 64, MIB), 64);
    aligned_arena_destroy(arena);
    EXPECT(supply.pieces == 2);
}
END_TEST

enum { THREADS = 4, BLOCKS = 500, SIZE = 2000 };

static void *grow(void *arena)
{
    static atomic_uint threads;
    unsigned seed = BLOCKS * threads++;
    void *blocks[BLOCKS];
    for (unsigned i = 0; i < BLOCKS; i++) {
        blocks[i] = ALIGNED(aligned_arena_malloc(arena, 128, SIZE), 128);
        pattern_write(blocks[i], SIZE, seed + i);
    }
    for (unsigned i = 0; i < BLOCKS; i++)
        EXPECT(pattern_holds(blocks[i], SIZE, seed + i));
    return NULL;
}

START_TEST(threads_grow_one_arena_together)
{
    struct supply supply = {.limit = 16 * KIB};
    aligned_arena *arena = arena_on(&supply);
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        EXPECT(pthread_create(&threads[i], NULL, grow, arena) == 0);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    EXPECT(stats_of(arena).live_blocks == THREADS * BLOCKS);
    expect_all_returned(arena, &supply);
}
END_TEST

static void *obtain_as_mmap_does(void *is_full, size_t size)
{
    return mmap(NULL, *(bool *)is_full ? 0 : size, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

START_TEST(a_source_may_fail_with_map_failed)
{
    bool is_full = false;
    struct aligned_source source = {sizeof source, &is_full, obtain_as_mmap_does, NULL};
    aligned_arena *arena = aligned_arena_from(&source);
    is_full = true;
    EXPECT_FAILS(aligned_arena_malloc(arena, 64, MIB), ENOMEM);
    EXPECT_FAILS(aligned_arena_from(&source), ENOMEM);
}
END_TEST

SUITE(growing, a_source_may_fail_with_map_failed, an_arena_grows_for_any_request_and_returns_it_all,
      it_grows_in_few_steps_and_reuses_them_after_a_reset,
      a_failing_source_gives_enomem_and_may_recover, a_stingy_source_is_asked_for_less,
      added_memory_is_not_released_to_the_source,
      a_source_needs_its_size_and_obtain_but_not_release, threads_grow_one_arena_together)
