/* Arenas over memory that the caller gives. */
#include "support/arenas.h"

START_TEST(an_arena_stays_inside_memory_at_any_address)
{
    static const size_t sizes[] = {4 * KIB, 4 * KIB + 1, 5000, 64 * KIB - 1, 64 * KIB + 7};
    enum { MARGIN = 64 };
    char *room = guarded_memory(128 * KIB);
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        for (size_t skew = 0; skew <= 17; skew++) {
            char *memory = room + MARGIN + skew;
            memset(room, 0, 128 * KIB);
            memset(memory, 0xa5, sizes[i]);
            aligned_arena *arena = aligned_arena_create(memory, sizes[i], skew % 3 == 0);
            EXPECT(arena && lies_in(arena, 1, memory, sizes[i]));
            EXPECT(fill_arena(arena, 64, 100) >= sizes[i] / 128 * 3 / 4);
            fill_arena(arena, 1, 1);
            EXPECT(is_all_zero(room, MARGIN + skew) && is_all_zero(memory + sizes[i], MARGIN));
            aligned_arena_destroy(arena);
        }
    }
}
END_TEST

START_TEST(every_alignment_is_served_and_all_comes_back)
{
    aligned_arena *arena = fixed_arena(4 * MIB);
    uint64_t whole = stats_of(arena).largest_free_bytes;
    void *blocks[20];
    for (unsigned log = 0; log < COUNT_OF(blocks); log++) {
        size_t align = (size_t)1 << log;
        blocks[log] = ALIGNED(aligned_arena_malloc(arena, align, 33), align);
        pattern_write(blocks[log], 33, log);
    }
    for (unsigned log = 0; log < COUNT_OF(blocks); log++) {
        EXPECT(pattern_holds(blocks[log], 33, log));
        errno = EDOM;
        aligned_arena_free(arena, blocks[log]);
        EXPECT(errno == EDOM);
    }
    EXPECT(stats_of(arena).largest_free_bytes == whole);
}
END_TEST

START_TEST(calloc_zeroes_used_memory)
{
    aligned_arena *arena = fixed_arena(MIB);
    fill_arena(arena, 16, 4000);
    EXPECT(aligned_arena_reset(arena) == 0);
    for (size_t count = 1; count < 100000; count *= 7)
        EXPECT(is_all_zero(ALIGNED(aligned_arena_calloc(arena, 256, count, 9), 256), count * 9));
}
END_TEST

START_TEST(realloc_keeps_the_contents_even_when_it_fails)
{
    aligned_arena *arena = fixed_arena(64 * KIB);
    void *block = ALIGNED(aligned_arena_realloc(arena, NULL, 16, 100), 16);
    pattern_write(block, 100, 1);
    EXPECT(aligned_arena_realloc(arena, block, 16, 9000) == block);
    EXPECT(aligned_arena_realloc(arena, block, 16, 100) == block);
    block = ALIGNED(aligned_arena_realloc(arena, block, 8192, 200), 8192);
    EXPECT_FAILS(aligned_arena_realloc(arena, block, 16, 64 * KIB), ENOMEM);
    EXPECT_FAILS(aligned_arena_realloc(arena, block, 16, opaque(SIZE_MAX)), ENOMEM);
    EXPECT(pattern_holds(block, 100, 1) && stats_of(arena).live_blocks == 1);
    fill_arena(arena, 1, 1);
    EXPECT(aligned_arena_realloc(arena, block, 64, 10) == block);
}
END_TEST

START_TEST(realloc_grows_over_a_neighbour_that_was_just_freed)
{
    aligned_arena *arena = fixed_arena(MIB);
    void *block = ALIGNED(aligned_arena_malloc(arena, 16, 600 * KIB), 16);
    aligned_arena_free(arena, aligned_arena_malloc(arena, 16, 100));
    errno = EDOM;
    EXPECT(aligned_arena_realloc(arena, block, 16, 900 * KIB) == block && errno == EDOM);
}
END_TEST

START_TEST(added_memory_serves_what_did_not_fit)
{
    aligned_arena *arena = fixed_arena(4 * KIB);
    fill_arena(arena, 1, 1);
    for (size_t size = 128; size < 128 + 16; size++) {
        char *scrap = guarded_memory(size);
        EXPECT(aligned_arena_add(arena, scrap, size) == 0);
        EXPECT(lies_in(aligned_arena_malloc(arena, 16, 32), 32, scrap, size));
        fill_arena(arena, 1, 1);
    }
    char *more = guarded_memory(MIB + 3);
    uint64_t capacity = stats_of(arena).capacity_bytes;
    EXPECT(aligned_arena_add(arena, more, MIB + 3) == 0);
    EXPECT(lies_in(aligned_arena_malloc(arena, 4096, 900 * KIB), 900 * KIB, more, MIB + 3));
    EXPECT(stats_of(arena).capacity_bytes == capacity + MIB + 3);
}
END_TEST

START_TEST(reset_frees_every_block_of_every_piece)
{
    aligned_arena *arena = fixed_arena(100 * KIB);
    EXPECT(aligned_arena_add(arena, guarded_memory(MIB), MIB) == 0);
    size_t count = fill_arena(arena, 16, 200);
    for (int round = 0; round < 3; round++) {
        EXPECT(aligned_arena_reset(arena) == 0);
        struct aligned_arena_stats stats = stats_of(arena);
        EXPECT(stats.live_blocks == 0 && stats.live_bytes == 0 && stats.peak_bytes == 0);
        aligned_arena_free(arena, aligned_arena_malloc(arena, 16, 200));
        EXPECT(aligned_arena_reset(arena) == 0 && fill_arena(arena, 16, 200) == count);
    }
}
END_TEST

START_TEST(statistics_follow_the_blocks)
{
    aligned_arena *arena = fixed_arena(MIB);
    void *first = aligned_arena_malloc(arena, 16, 1600);
    void *second = aligned_arena_malloc(arena, 16, 160);
    EXPECT(aligned_arena_realloc(arena, second, 16, 320) == second);
    aligned_arena_free(arena, first);
    struct aligned_arena_stats stats = stats_of(arena);
    EXPECT(stats.size == sizeof stats && stats.capacity_bytes == MIB && stats.recoveries == 0);
    EXPECT(stats.live_blocks == 1 && stats.live_bytes == 320 && stats.peak_bytes == 1920);
}
END_TEST

START_TEST(the_largest_free_block_is_exact)
{
    aligned_arena *arena = fixed_arena(MIB);
    void *holes[4];
    for (size_t i = 0; i < COUNT_OF(holes); i++) {
        holes[i] = aligned_arena_malloc(arena, 16, 66000 - 16 * i);
        ALIGNED(aligned_arena_malloc(arena, 16, 1), 16);
    }
    fill_arena(arena, 1, 1);
    EXPECT(stats_of(arena).largest_free_bytes == 0);
    for (size_t i = 0; i < COUNT_OF(holes); i++)
        aligned_arena_free(arena, holes[i]);
    EXPECT(stats_of(arena).largest_free_bytes == 66000);
    EXPECT(aligned_arena_malloc(arena, 16, 66000) == holes[0]);
    size_t largest = (size_t)stats_of(arena).largest_free_bytes;
    EXPECT_FAILS(aligned_arena_malloc(arena, 16, largest + 1), ENOMEM);
}
END_TEST

START_TEST(statistics_fill_a_structure_of_any_release)
{
    aligned_arena *arena = fixed_arena(4 * KIB);
    struct aligned_arena_stats stats[2];
    memset(stats, 0xff, sizeof stats);
    EXPECT(aligned_arena_get_stats(arena, stats, 16) == 0);
    EXPECT(stats->size == 16 && stats->capacity_bytes == 4 * KIB);
    EXPECT(stats->live_blocks == UINT64_MAX);
    EXPECT(aligned_arena_get_stats(arena, stats, sizeof stats) == 0);
    EXPECT(stats->size == sizeof *stats && is_all_zero(&stats[1], sizeof *stats));
}
END_TEST

START_TEST(small_blocks_fill_nine_tenths_of_an_arena)
{
    for (size_t align = 1; align <= 256; align *= 4) {
        for (unsigned flags = 0; flags <= ALIGNED_ARENA_SHARED; flags++) {
            aligned_arena *arena = aligned_arena_create(guarded_memory(MIB), MIB, flags);
            EXPECT(fill_arena(arena, align, 240) * 240 * 10 >= MIB * 9);
        }
    }
}
END_TEST

START_TEST(after_churn_nearly_all_fits_in_one_block)
{
    aligned_arena *arena = fixed_arena(MIB);
    void *blocks[1000] = {0};
    uint64_t seed = 1;
    for (int step = 0; step < 50000; step++) {
        void **block = &blocks[random_below(&seed, COUNT_OF(blocks))];
        size_t align = (size_t)1 << random_below(&seed, 13);
        size_t bound = (size_t)16 << random_below(&seed, 11);
        aligned_arena_free(arena, *block);
        *block = aligned_arena_malloc(arena, align, 1 + random_below(&seed, bound));
    }
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        aligned_arena_free(arena, blocks[i]);
    ALIGNED(aligned_arena_malloc(arena, 64, MIB / 100 * 97 + 100), 64);
}
END_TEST

START_TEST(bad_memory_is_refused)
{
    char *memory = guarded_memory(16 * KIB);
    EXPECT_FAILS(aligned_arena_create(NULL, 4 * KIB, 0), EINVAL);
    EXPECT_FAILS(aligned_arena_create(memory, 4 * KIB - 1, 0), EINVAL);
    EXPECT_FAILS(aligned_arena_create(memory, SIZE_MAX, 0), EINVAL);
    EXPECT_FAILS(aligned_arena_create((void *)(UINTPTR_MAX - 100), 4 * KIB, 0), EINVAL);
    EXPECT_FAILS(aligned_arena_create(memory, 4 * KIB, 2), EINVAL);
    EXPECT(is_all_zero(memory, 16 * KIB));

    aligned_arena *arena = aligned_arena_create(memory + 4 * KIB, 4 * KIB, 0);
    EXPECT_ERROR(aligned_arena_add(NULL, memory, KIB), EINVAL);
    EXPECT_ERROR(aligned_arena_add(aligned_arena_main(), memory, KIB), EINVAL);
    EXPECT_ERROR(aligned_arena_add(arena, NULL, KIB), EINVAL);
    EXPECT_ERROR(aligned_arena_add(arena, memory, 127), EINVAL);
    EXPECT_ERROR(aligned_arena_add(arena, memory, 4 * KIB + 1), EINVAL);
    EXPECT_ERROR(aligned_arena_add(arena, memory + 8 * KIB - 1, KIB), EINVAL);
    EXPECT_ERROR(aligned_arena_add(arena, memory, 16 * KIB), EINVAL);
    EXPECT(aligned_arena_add(arena, memory, 4 * KIB) == 0);
    EXPECT(aligned_arena_add(arena, memory + 8 * KIB, KIB) == 0);
}
END_TEST

START_TEST(bad_requests_are_refused)
{
    aligned_arena *arenas[] = {fixed_arena(4 * KIB), aligned_arena_main()};
    size_t half = opaque(SIZE_MAX / 2 + 1);
    for (size_t i = 0; i < COUNT_OF(arenas); i++) {
        aligned_arena *arena = arenas[i];
        void *block = ALIGNED(aligned_arena_malloc(arena, 16, 16), 16);
        EXPECT_FAILS(aligned_arena_malloc(arena, opaque(0), 1), EINVAL);
        EXPECT_FAILS(aligned_arena_malloc(arena, opaque(24), 1), EINVAL);
        EXPECT_FAILS(aligned_arena_malloc(arena, 16, opaque(0)), EINVAL);
        EXPECT_FAILS(aligned_arena_calloc(arena, 16, opaque(0), 1), EINVAL);
        EXPECT_FAILS(aligned_arena_realloc(arena, block, 16, opaque(0)), EINVAL);
        EXPECT_FAILS(aligned_arena_malloc(arena, half, 1), ENOMEM);
        EXPECT_FAILS(aligned_arena_malloc(arena, 16, opaque(SIZE_MAX - 8)), ENOMEM);
        EXPECT_FAILS(aligned_arena_calloc(arena, 16, half + 1, 2), ENOMEM);
        aligned_arena_free(arena, NULL);
        aligned_arena_free(arena, block);
    }
}
END_TEST

START_TEST(calls_that_need_another_arena_are_refused)
{
    struct aligned_arena_stats stats;
    EXPECT_FAILS(aligned_arena_malloc(NULL, 16, 1), EINVAL);
    EXPECT_FAILS(aligned_arena_calloc(NULL, 16, 1, 1), EINVAL);
    EXPECT_FAILS(aligned_arena_realloc(NULL, NULL, 16, 1), EINVAL);
    EXPECT_ERROR(aligned_arena_reset(NULL), EINVAL);
    EXPECT_ERROR(aligned_arena_reset(aligned_arena_main()), EINVAL);
    EXPECT_ERROR(aligned_arena_get_stats(NULL, &stats, sizeof stats), EINVAL);
    EXPECT_ERROR(aligned_arena_get_stats(fixed_arena(4 * KIB), NULL, sizeof stats), EINVAL);
    EXPECT_ERROR(aligned_arena_get_stats(fixed_arena(4 * KIB), &stats, 7), EINVAL);
    EXPECT_ERROR(aligned_arena_get_stats(aligned_arena_main(), &stats, sizeof stats), ENOTSUP);
    aligned_arena_free(NULL, NULL);
    aligned_arena_destroy(NULL);
    aligned_arena_destroy(aligned_arena_main());
    ALIGNED(aligned_arena_malloc(aligned_arena_main(), 64, 1), 64);
}
END_TEST

SUITE(fixed, an_arena_stays_inside_memory_at_any_address,
      every_alignment_is_served_and_all_comes_back, calloc_zeroes_used_memory,
      realloc_keeps_the_contents_even_when_it_fails,
      realloc_grows_over_a_neighbour_that_was_just_freed, added_memory_serves_what_did_not_fit,
      reset_frees_every_block_of_every_piece, statistics_follow_the_blocks,
      the_largest_free_block_is_exact, statistics_fill_a_structure_of_any_release,
      small_blocks_fill_nine_tenths_of_an_arena, after_churn_nearly_all_fits_in_one_block,
      bad_memory_is_refused, bad_requests_are_refused, calls_that_need_another_arena_are_refused)
