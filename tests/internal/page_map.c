/* The page map beyond its home leaf. Whether a heap gets there depends on where the kernel puts its
 * memory, so these tests make up addresses. The map never touches what they point to. */
#include "heap/pages/page_map.h"
#include "support/suite.h"

#include <pthread.h>
#include <sched.h>

enum { GRANULES = 8 };

/* The start of a range that lies half in one leaf and half in the next, terabytes from home. With
 * 32-bit addresses there is only the home leaf, and the range is in its lowest granules. */
static const char *far_range(void)
{
    page_map_start();
    size_t distance = sizeof(void *) > 4 ? 1000 * LEAF_GRANULES - GRANULES / 2 : 1;
    return (const char *)((page_map.home_first_granule + distance) << GRANULE_SHIFT);
}

static void expect_range_has_class(const char *start, size_t size_class)
{
    EXPECT(page_map_class(start - 1) == CLASS_NONE);
    for (size_t i = 0; i < GRANULES; i++)
        EXPECT(page_map_class(start + i * GRANULE) == size_class);
    EXPECT(page_map_class(start + GRANULES * GRANULE) == CLASS_NONE);
}

START_TEST(a_range_may_cross_from_one_leaf_to_the_next)
{
    const char *start = far_range();
    int descriptor;
    expect_range_has_class(start, CLASS_NONE);
    EXPECT(page_map_cover(start, GRANULES * GRANULE));
    page_map_set(start, GRANULES, CLASS_FIRST, &descriptor);
    expect_range_has_class(start, CLASS_FIRST);
    for (size_t i = 0; i < GRANULES; i++)
        EXPECT(page_map_descriptor(start + i * GRANULE) == &descriptor);
    page_map_fill(start, GRANULES, CLASS_NONE);
    expect_range_has_class(start, CLASS_NONE);
}

/* Relaxed, so that ThreadSanitizer sees no order between the threads but the page map's own. */
static atomic_bool is_covered;

static void *cover(void *start)
{
    bool covered = page_map_cover(start, GRANULES * GRANULE);
    STORE_RELAXED(is_covered, true);
    return covered ? start : NULL;
}

START_TEST(a_thread_may_use_leaves_that_another_has_just_added)
{
    const char *start = far_range();
    pthread_t thread;
    void *covered;
    EXPECT(pthread_create(&thread, NULL, cover, (void *)start) == 0);
    while (!LOAD_RELAXED(is_covered))
        sched_yield();
    page_map_fill(start, GRANULES, CLASS_VACANT);
    expect_range_has_class(start, CLASS_VACANT);
    EXPECT(pthread_join(thread, &covered) == 0 && covered == start);
    page_map_fill(start, GRANULES, CLASS_NONE);
}

SUITE(page_map, a_range_may_cross_from_one_leaf_to_the_next,
      a_thread_may_use_leaves_that_another_has_just_added)
