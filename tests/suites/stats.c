/* aligned_get_stats. Runs under ALIGNED_MIN_ALIGN=256@1K. */
#define ALIGNED_NO_MACROS
#include "aligned_malloc.h"
#include "base/standard.h"
#include "support/suite.h"

static struct aligned_stats read_stats(void)
{
    struct aligned_stats stats;
    EXPECT(aligned_get_stats(&stats, sizeof stats) == 0 && stats.size == sizeof stats);
    return stats;
}

static uint64_t calls_of(const struct aligned_stats *stats, const char *entry_point)
{
    size_t i = 0;
    while (strcmp(stats->entry_point_names[i], entry_point) != 0)
        EXPECT(++i < stats->entry_point_count);
    return stats->by_entry_point[i].calls;
}

START_TEST(every_call_is_counted)
{
    /* With a warm cache, which the fast paths would otherwise serve from. */
    for (size_t i = 0; i < 100; i++)
        free(aligned_alloc(512, 100));
    struct aligned_stats before = read_stats();
    for (size_t i = 0; i < 1000; i++) {
        free(malloc(10));
        free(calloc(2, 550));
        free(aligned_alloc(512, 100));
    }
    free(reallocarray(valloc(1), 3, 1));
    free(aligned_calloc(64, 1, 1));
    free(aligned_malloc(64, 1));
    EXPECT(!malloc(opaque(SIZE_MAX)));
    struct aligned_stats after = read_stats();

#define RISE(member) (after.member - before.member)
    ck_assert_uint_eq(RISE(total.calls), 3004);
    ck_assert_uint_eq(RISE(total.bytes), 1000 * (10 + 1100 + 100) + 6);
    ck_assert_uint_eq(RISE(frees), 3003);
    ck_assert_uint_eq(RISE(failures), 1);
    ck_assert_uint_eq(RISE(by_alignment[8].calls), 1000);
    ck_assert_uint_eq(RISE(by_alignment[9].bytes), 100000);
    ck_assert_uint_eq(RISE(by_size[11].calls), 1000);
    ck_assert_uint_eq(RISE(rules[0].raised), 1000);
    ck_assert_uint_eq(RISE(rules[0].padding_bytes), 1000 * (1280 - 1104));
    const char *const once[] = {"reallocarray", "valloc", "aligned_calloc", "aligned_malloc"};
    for (size_t i = 0; i < COUNT_OF(once); i++)
        ck_assert_uint_eq(calls_of(&after, once[i]), 1);
    ck_assert_uint_eq(calls_of(&after, "memalign"), 0);
    ck_assert_str_eq(after.backend, getenv("ALIGNED_BACKEND"));
    EXPECT(after.rule_count == 1 && after.rules[0].min_size == KIB);
}

START_TEST(the_structure_can_grow_and_shrink)
{
    struct {
        struct aligned_stats known;
        char from_a_later_release[40];
    } buffer;
    size_t earlier_size = offsetof(struct aligned_stats, failures);
    pattern_write(&buffer, sizeof buffer, 0);
    EXPECT(aligned_get_stats(&buffer.known, earlier_size) == 0);
    EXPECT(buffer.known.size == earlier_size);
    EXPECT(pattern_holds(&buffer.known.failures, sizeof buffer - earlier_size,
                         (unsigned)earlier_size));
    EXPECT(aligned_get_stats(&buffer.known, sizeof buffer) == 0);
    EXPECT(buffer.known.size == sizeof buffer.known);
    EXPECT(is_all_zero(buffer.from_a_later_release, sizeof buffer.from_a_later_release));
    EXPECT(aligned_get_stats(NULL, 100) == EINVAL && aligned_get_stats(&buffer.known, 7) == EINVAL);
}

SUITE(stats, every_call_is_counted, the_structure_can_grow_and_shrink)
