/* The heap gives pages back and takes them again, on kernels that do not do as they are told. */
#include "base/os.h"
#include "base/standard.h"
#include "heap/heap.h"
#include "internal/world.h"
#include "support/suite.h"

#include <sys/mman.h>

static const size_t sizes[] = {200, 8 * KIB, 90 * KIB, 700 * KIB, 5 * MIB};

/* A few blocks of each round survive, so that what is purged lies between live pages. */
static void use_and_thin_out(size_t size)
{
    static char *blocks[1 << 18];
    size_t count = 30 * MIB / size;
    for (unsigned round = 0; round < 3; round++) {
        for (unsigned i = 0; i < count; i++) {
            if (round > 0 && i % 97 == 0)
                continue;
            blocks[i] = ALIGNED(calloc(1, size), MALLOC_ALIGN);
            EXPECT(is_all_zero(blocks[i], size));
            memset(blocks[i], 1, size);
        }
        for (unsigned i = 0; i < count; i++) {
            EXPECT(blocks[i][0] == 1 && blocks[i][size - 1] == 1);
            if (i % 97 != 0)
                free(blocks[i]);
        }
    }
}

START_TEST(calloc_zeroes_what_an_ignored_purge_left)
{
    free(malloc(1));
    world_set_oddities(ADVICE_IS_IGNORED);
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        use_and_thin_out(sizes[i]);
    EXPECT(world_failures_so_far() > 0);
}

START_TEST(a_refused_purge_leaves_no_trace_in_a_span)
{
    void *blocks[4];
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        blocks[i] = ALIGNED(malloc(KIB), MALLOC_ALIGN);
    for (size_t i = 1; i < COUNT_OF(blocks); i++)
        free(blocks[i]);
    world_plan_failures(RESOURCE_MADVISE, 0, SIZE_MAX);
    malloc_trim(0);
    for (size_t i = 0; i < 60; i++)
        EXPECT(is_all_zero(ALIGNED(calloc(1, KIB), MALLOC_ALIGN), KIB));
}

/* The heap maps over pages only to end the settings that a program has left on them. */
static void free_protected_blocks(unsigned oddities)
{
    size_t page = os_page_size();
    heap_set_mmap_threshold(0);
    world_set_oddities(oddities);
    for (size_t round = 0; round < 20; round++) {
        size_t size = 200 * KIB << round % 5;
        char *block = ALIGNED(memalign(page, size), page);
        EXPECT(mprotect(memset(block, 1, size), page, PROT_READ) == 0);
        free(round % 2 ? block : realloc(block, size / 2));
        block = calloc(1, size);
        EXPECT(is_all_zero(block, size));
        free(memset(block, 1, size));
    }
    malloc_trim(0);
    EXPECT(world_failures_so_far() > 0);
}

START_TEST(a_hole_from_a_failed_mapping_is_filled)
{
    free_protected_blocks(FIXED_MAPPINGS_LEAVE_HOLES);
}

START_TEST(a_hole_that_stays_is_never_handed_out)
{
    free_protected_blocks(FIXED_MAPPINGS_LEAVE_HOLES | HOLES_STAY);
}

SUITE(odd_kernels, a_hole_from_a_failed_mapping_is_filled, a_hole_that_stays_is_never_handed_out,
      calloc_zeroes_what_an_ignored_purge_left, a_refused_purge_leaves_no_trace_in_a_span)
