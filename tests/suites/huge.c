/* Runs under ALIGNED_HUGE_PAGES=4M, where the kernel has them on. */
#include "base/standard.h"
#include "support/suite.h"

static size_t in_huge_pages(void)
{
    return probe_proc_size("/proc/self/smaps_rollup", "AnonHugePages:");
}

START_TEST(big_blocks_get_huge_pages)
{
    void *blocks[] = {malloc(32 * MIB), calloc(32, MIB), memalign(64, 32 * MIB), malloc(4 * MIB)};
    size_t before = in_huge_pages();
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        EXPECT(probe_is_advised(memset(blocks[i], 1, malloc_usable_size(blocks[i]))));
    /* The kernel gives what it has: most, not all. */
    ck_assert_uint_ge(in_huge_pages(), before + 50 * MIB);
}

START_TEST(smaller_blocks_never_inherit_the_advice)
{
    free(memset(malloc(64 * MIB), 1, 64 * MIB));
    for (size_t round = 0; round < 2; round++) {
        for (size_t size = 8; size < 4 * MIB; size *= 2)
            EXPECT(!probe_is_advised(malloc(size)) && !probe_is_advised(memalign(64, size)));
        EXPECT(!probe_is_advised(malloc(4 * MIB - 1)));
        malloc_trim(0);
    }
}

START_TEST(realloc_crosses_the_threshold_both_ways)
{
    void *block = memalign(64, 4 * MIB - 1);
    /* A block that is filled would earn huge pages for smaller ones too. */
    pattern_write(block, MIB, 1);
    block = realloc(block, 4 * MIB);
    EXPECT(probe_is_advised(block));
    block = realloc(block, 300 * MIB);
    EXPECT(probe_is_advised(block));
    block = realloc(realloc(block, 4 * MIB), 4 * MIB - 1);
    EXPECT(!probe_is_advised(block) && pattern_holds(block, MIB, 1));
}

START_TEST(starts_are_still_staggered)
{
    bool in_set[64] = {false};
    for (size_t i = 0; i < 32; i++) {
        size_t set = (uintptr_t)malloc(4 * MIB) / 64 % 64;
        EXPECT(!in_set[set]);
        in_set[set] = true;
    }
}

START_TEST(purging_spares_neighbours_and_leaves_zeros)
{
    char *blocks[6];
    for (unsigned i = 0; i < COUNT_OF(blocks); i++)
        pattern_write(blocks[i] = malloc(5 * MIB), 5 * MIB, i);
    size_t before = probe_resident();
    for (unsigned i = 0; i < COUNT_OF(blocks); i += 2)
        free(blocks[i]);
    malloc_trim(0);
    EXPECT_BELOW(probe_resident(), before - 3 * MIB);
    for (unsigned i = 1; i < COUNT_OF(blocks); i += 2)
        EXPECT(pattern_holds(blocks[i], 5 * MIB, i) && is_all_zero(calloc(5, MIB), 5 * MIB));
}

START_TEST(small_blocks_still_get_them_unasked)
{
    for (size_t i = 0; i < 40 * MIB / 256; i++)
        memset(memalign(64, 256), 1, 256);
    ck_assert_uint_ge(in_huge_pages(), 10 * MIB);
}

SUITE(huge, small_blocks_still_get_them_unasked, big_blocks_get_huge_pages,
      smaller_blocks_never_inherit_the_advice, realloc_crosses_the_threshold_both_ways,
      starts_are_still_staggered, purging_spares_neighbours_and_leaves_zeros)
