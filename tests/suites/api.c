/* The contract of aligned_malloc.h. It holds whoever provides malloc. */
#include "aligned_malloc.h"
#include "support/suite.h"

static const size_t bad_alignments[] = {0, 3, 6, 24, 48, 100, SIZE_MAX / 2 + 2, SIZE_MAX};

START_TEST(every_power_of_two_is_honoured)
{
    for (size_t align = 1; align <= 4 * MIB; align *= 2) {
        void *blocks[] = {aligned_malloc(align, 1), memalign(align, align + 1),
                          aligned_calloc(align, 3, 100), aligned_realloc(NULL, align, 77), NULL};
        EXPECT(posix_memalign(&blocks[4], align, 5) == 0);
        for (size_t i = 0; i < COUNT_OF(blocks); i++)
            aligned_free(ALIGNED(opaque_pointer(blocks[i]), align));
    }
    aligned_free(NULL);
}

START_TEST(bad_arguments_give_einval)
{
    void *block = aligned_malloc(64, 100);
    pattern_write(block, 100, 1);
    for (size_t i = 0; i < COUNT_OF(bad_alignments); i++) {
        void *untouched = block;
        EXPECT_FAILS(aligned_malloc(bad_alignments[i], 8), EINVAL);
        EXPECT_FAILS(memalign(bad_alignments[i], 8), EINVAL);
        EXPECT_FAILS(aligned_calloc(bad_alignments[i], 1, 8), EINVAL);
        EXPECT_FAILS(aligned_realloc(block, bad_alignments[i], 8), EINVAL);
        EXPECT(posix_memalign(&untouched, bad_alignments[i], 8) == EINVAL && untouched == block);
    }
    EXPECT_FAILS(aligned_malloc(64, opaque(0)), EINVAL);
    EXPECT_FAILS(aligned_calloc(64, opaque(0), 8), EINVAL);
    EXPECT_FAILS(aligned_calloc(64, 8, opaque(0)), EINVAL);
    EXPECT_FAILS(aligned_realloc(block, 64, opaque(0)), EINVAL);
    EXPECT(pattern_holds(block, 100, 1));
}

START_TEST(impossible_sizes_give_enomem)
{
    const size_t sizes[] = {SIZE_MAX, SIZE_MAX - 8, SIZE_MAX - 70000, PTRDIFF_MAX,
                            PTRDIFF_MAX - 70};
    void *block = aligned_malloc(64, 100);
    pattern_write(block, 100, 2);
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        void *untouched = block;
        EXPECT_FAILS(aligned_malloc(128, sizes[i]), ENOMEM);
        EXPECT_FAILS(aligned_malloc(opaque(SIZE_MAX / 2 + 1), sizes[i]), ENOMEM);
        EXPECT_FAILS(aligned_calloc(128, 1, sizes[i]), ENOMEM);
        EXPECT_FAILS(aligned_realloc(block, 128, sizes[i]), ENOMEM);
        EXPECT(posix_memalign(&untouched, 128, sizes[i]) == ENOMEM && untouched == block);
    }
    EXPECT_FAILS(aligned_calloc(64, opaque(SIZE_MAX / 2 + 2), 2), ENOMEM);
    EXPECT(pattern_holds(block, 100, 2));
}

START_TEST(calloc_zeroes_recycled_memory)
{
    for (size_t size = 1; size <= 64 * MIB; size = size * 3 + 1) {
        free(memset(aligned_malloc(256, size), 0xff, size));
        void *block = ALIGNED(aligned_calloc(256, 1, size), 256);
        EXPECT(is_all_zero(block, size));
        free(block);
    }
}

START_TEST(realloc_keeps_contents_and_takes_the_new_alignment)
{
    uint64_t random = 1;
    size_t size = 10;
    void *block = malloc(size);
    for (unsigned step = 0; step < 300; step++) {
        size_t align = (size_t)1 << random_below(&random, 22);
        size_t new_size = 1 + random_below(&random, (size_t)2 << random_below(&random, 22));
        pattern_write(block, size, step);
        block = ALIGNED(opaque_pointer(aligned_realloc(block, align, new_size)), align);
        EXPECT(pattern_holds(block, min_size(size, new_size), step));
        size = new_size;
    }
    free(block);
}

START_TEST(the_process_has_one_heap)
{
    aligned_free(ALIGNED(malloc(100), MALLOC_ALIGN));
    aligned_free(ALIGNED(strdup("text"), 1));
    void *block = aligned_malloc(4096, 100);
    pattern_write(block, 100, 3);
    EXPECT(malloc_usable_size(block) >= 100);
    block = realloc(block, 100000);
    EXPECT(pattern_holds(block, 100, 3));
    free(block);
}

SUITE(api, every_power_of_two_is_honoured, bad_arguments_give_einval, impossible_sizes_give_enomem,
      calloc_zeroes_recycled_memory, realloc_keeps_contents_and_takes_the_new_alignment,
      the_process_has_one_heap)
