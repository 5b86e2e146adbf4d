/* Runs under ALIGNED_EXACT=1 and ALIGNED_MIN_ALIGN=4K@100K. */
#include "base/standard.h"
#include "support/suite.h"

static void *exactly(void *block, size_t size, size_t align)
{
    align = size >= 100 * KIB ? max_size(align, 4 * KIB) : align;
    if ((uintptr_t)block % (2 * align) != align)
        ck_abort_msg("%zu bytes at %p: not %zu mod %zu", size, block, align, 2 * align);
    return block;
}

START_TEST(plain_blocks_are_16_mod_32)
{
    void *grown = NULL;
    for (size_t size = 0; size < 200 * MIB; size += size < 3000 ? 1 : size / 5) {
        void *blocks[] = {malloc(size), malloc(size), calloc(1, size), realloc(NULL, size)};
        for (size_t i = 0; i < COUNT_OF(blocks); i++)
            free(exactly(blocks[i], size, 16));
        grown = exactly(realloc(grown, size + 1), size + 1, 16);
    }
    free(exactly(realloc(grown, 10), 10, 16));
}

START_TEST(aligned_blocks_get_no_more_than_they_ask)
{
    for (size_t align = 16; align <= 16 * MIB; align *= 2) {
        for (size_t size = 0; size < 4 * MIB; size = size * 5 + 1) {
            void *blocks[] = {memalign(align, size), aligned_alloc(align, size), NULL};
            EXPECT(posix_memalign(&blocks[2], align, size) == 0);
            free(exactly(blocks[0], size, align));
            free(exactly(blocks[1], size, align));
            /* realloc owes nothing of the earlier alignment. */
            free(exactly(realloc(exactly(blocks[2], size, align), size + 1), size + 1, 16));
        }
    }
}

SUITE(exact, plain_blocks_are_16_mod_32, aligned_blocks_get_no_more_than_they_ask)
