/* The page map at the border of two leaves. Whether a heap gets there depends on where the kernel
 * puts its memory, so these tests make up addresses. The map never touches what they point to. */
#include "heap/pages/page_map.h"
#include "heap/pages/run.h"
#include "support/suite.h"

#include <pthread.h>
#include <sched.h>

enum { GRANULES = 8 };

/* The start of a range that lies half in one leaf and half in the next, far from any mapping. With
 * 32-bit addresses there is only one leaf, and the range is in its lowest granules. */
static const char *far_range(void)
{
    size_t granule = sizeof(void *) > 4 ? 1000 * LEAF_GRANULES - GRANULES / 2 : 1;
    return (const char *)(granule << GRANULE_SHIFT);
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
    struct run run;
    expect_range_has_class(start, CLASS_NONE);
    EXPECT(page_map_cover(start, GRANULES * GRANULE));
    for (size_t i = 0; i < GRANULES; i++)
        page_map_set(start + i * GRANULE, CLASS_FIRST, &run);
    expect_range_has_class(start, CLASS_FIRST);
    for (size_t i = 0; i < GRANULES; i++)
        EXPECT(page_map_run(start + i * GRANULE) == &run);
    page_map_fill(start, GRANULES * GRANULE, CLASS_NONE);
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
    page_map_fill(start, GRANULES * GRANULE, CLASS_LARGE);
    expect_range_has_class(start, CLASS_LARGE);
    EXPECT(pthread_join(thread, &covered) == 0 && covered == start);
    page_map_fill(start, GRANULES * GRANULE, CLASS_NONE);
}

SUITE(page_map, a_range_may_cross_from_one_leaf_to_the_next,
      a_thread_may_use_leaves_that_another_has_just_added)
