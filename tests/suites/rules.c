/* Runs under ALIGNED_MIN_ALIGN=64,512@1000,4K@4K,256K@100K,2M@3M. */
#include "base/standard.h"
#include "support/suite.h"

static const struct {
    size_t align;
    size_t size;
} rules[] = {{64, 0}, {512, 1000}, {4 * KIB, 4 * KIB}, {256 * KIB, 100 * KIB}, {2 * MIB, 3 * MIB}};

static size_t owed(size_t size)
{
    size_t align = 0;
    for (size_t i = 0; i < COUNT_OF(rules) && rules[i].size <= size; i++)
        align = rules[i].align;
    return align;
}

static void expect_every_entry_point_obeys(size_t size)
{
    void *blocks[] = {
        malloc(size),
        malloc(size),
        calloc(size, 1),
        realloc(NULL, size),
        reallocarray(NULL, 1, size),
        memalign(32, size),
        aligned_alloc(128, size),
        valloc(size),
        pvalloc(size),
        NULL,
    };
    EXPECT(posix_memalign(&blocks[COUNT_OF(blocks) - 1], 64, size) == 0);
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        free_sized(ALIGNED(blocks[i], owed(size)), size);
}

START_TEST(every_entry_point_obeys_around_each_threshold)
{
    for (size_t i = 1; i < COUNT_OF(rules); i++) {
        for (size_t size = rules[i].size - 40; size < rules[i].size + 40; size++)
            expect_every_entry_point_obeys(size);
    }
    for (size_t size = 0; size < 8 * MIB; size += size / 16 + 1)
        expect_every_entry_point_obeys(size);
}

START_TEST(a_larger_request_wins_over_a_rule)
{
    for (size_t i = 0; i < 20; i++) {
        ALIGNED(memalign(1024, 10), 1024);
        ALIGNED(memalign(32 * KIB, 5000), 32 * KIB);
    }
}

START_TEST(realloc_follows_the_rules_up_and_down)
{
    for (size_t i = 1; i < COUNT_OF(rules); i++) {
        size_t below = rules[i].size - 1;
        for (unsigned round = 0; round < 10; round++) {
            void *block = malloc(below - 20 * round);
            pattern_write(block, below - 20 * round, round);
            block = ALIGNED(realloc(block, below + 1), rules[i].align);
            EXPECT_FAILS(realloc(opaque_pointer(block), opaque(SIZE_MAX / 2)), ENOMEM);
            block = ALIGNED(realloc(block, below / 3), owed(below / 3));
            EXPECT(pattern_holds(block, below / 3, round));
        }
    }
}

SUITE(rules, every_entry_point_obeys_around_each_threshold, a_larger_request_wins_over_a_rule,
      realloc_follows_the_rules_up_and_down)
