/* The system calls that the heap makes. The clock moves only when a test says so. */
#include "base/standard.h"
#include "heap/heap.h"
#include "internal/checker.h"
#include "internal/world.h"
#include "support/suite.h"

#include <sys/prctl.h>
#include <unistd.h>

static void *blocks[1 << 20];

static void fill(size_t count, size_t size)
{
    world_advance_clock(0);
    for (size_t i = 0; i < count; i++)
        blocks[i] = memset(ALIGNED(malloc(size), MALLOC_ALIGN), 1, size);
}

START_TEST(a_scratch_buffer_needs_none)
{
    for (size_t size = 70 * KIB; size < 30 * MIB; size *= 3) {
        size_t before = 0;
        for (size_t turn = 0; turn < 1000; turn++) {
            before = turn == 3 ? world_system_calls() : before;
            world_advance_clock(0);
            free(memset(malloc(size), 1, 256));
        }
        ck_assert_uint_eq(world_system_calls(), before);
    }
}

START_TEST(a_teardown_in_random_order_purges_whole_spans)
{
    uint64_t random = 1;
    fill(COUNT_OF(blocks), 96);
    size_t before = world_system_calls();
    for (size_t count = COUNT_OF(blocks); count > 0;) {
        size_t victim = random_below(&random, count);
        free(blocks[victim]);
        blocks[victim] = blocks[--count];
    }
    EXPECT_BELOW(world_system_calls() - before, COUNT_OF(blocks) * 96 / (64 * KIB));
    EXPECT_BELOW(heap_usage().kept, 8 * MIB);
}

START_TEST(no_call_pays_for_all_the_scattered_pages)
{
    enum { COUNT = 30000, CALLS_MAX = 200 };
    fill(COUNT, 4 * KIB);
    for (size_t i = 0; i < COUNT; i += 2)
        free(blocks[i]);
    for (size_t turn = 0; turn < 400; turn++) {
        size_t before = world_system_calls();
        world_advance_clock(turn < 30 ? 0 : 10);
        void *block = malloc(turn < 30 ? MIB : 100);
        EXPECT_BELOW(world_system_calls() - before, CALLS_MAX);
        before = world_system_calls();
        if (turn >= 30)
            free(block);
        EXPECT_BELOW(world_system_calls() - before, CALLS_MAX);
    }
    check_whole_heap();
    if (getpagesize() == 4 * KIB)
        EXPECT_BELOW(heap_usage().kept, MIB);
}

START_TEST(memory_decays_after_a_sleep_of_any_length)
{
    for (uint32_t sleep = 2000; sleep != 0; sleep *= 2) {
        fill(40, MIB);
        for (size_t i = 0; i < 40; i++)
            free(blocks[i]);
        world_advance_clock(sleep);
        for (size_t turn = 0; turn < 20; turn++)
            free(malloc(100));
        EXPECT_BELOW(heap_usage().kept, MIB);
    }
}

START_TEST(free_pages_of_spans_decay_after_a_busy_spell)
{
    enum { COUNT = 60000 };
    fill(COUNT, KIB);
    for (size_t i = 0; i < COUNT; i++) {
        if (i % 64 != 0)
            free(blocks[i]);
    }
    for (size_t turn = 0; turn < 1050; turn++)
        free(malloc(32));
    for (size_t turn = 0; turn < 40; turn++) {
        world_advance_clock(100);
        free(malloc(32));
    }
    if (getpagesize() == 4 * KIB)
        EXPECT_BELOW(heap_usage().kept, 8 * MIB);
}

START_TEST(what_is_kept_falls_with_what_is_live)
{
    world_advance_clock(0);
    for (size_t round = 0; round < 3; round++)
        free(malloc(200 * MIB));
    void *first = ALIGNED(malloc(600 * MIB), MALLOC_ALIGN);
    void *second = ALIGNED(malloc(170 * MIB), MALLOC_ALIGN);
    ALIGNED(malloc(230 * MIB), MALLOC_ALIGN);
    free(first);
    free(second);
    EXPECT_BELOW(heap_usage().kept, 115 * MIB);
}

START_TEST(a_kernel_without_huge_pages_is_not_asked_for_any)
{
    EXPECT(prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0) == 0);
    fill(COUNT_OF(blocks), 64);
    for (size_t round = 0; round < 3; round++)
        free(memset(malloc(100 * MIB), 1, 100 * MIB));
    ck_assert_uint_eq(heap_bytes_advised(), 0);
}

SUITE(costs, a_scratch_buffer_needs_none, a_teardown_in_random_order_purges_whole_spans,
      no_call_pays_for_all_the_scattered_pages, memory_decays_after_a_sleep_of_any_length,
      free_pages_of_spans_decay_after_a_busy_spell, what_is_kept_falls_with_what_is_live,
      a_kernel_without_huge_pages_is_not_asked_for_any)
