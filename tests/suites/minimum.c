/* Runs under ALIGNED_MIN_ALIGN=64. */
#include "base/standard.h"
#include "support/suite.h"

START_TEST(no_band_of_sizes_is_missed)
{
    static char text[8193];
    memset(text, 'x', sizeof text - 1);
    void *grown = NULL;
    for (size_t size = 0; size < sizeof text; size++) {
        void *blocks[] = {
            malloc(size),        malloc(size),
            calloc(1, size),     realloc(NULL, size),
            memalign(8, size),   reallocarray(NULL, 1, size),
            strndup(text, size), strdup(text + sizeof text - 1 - size),
        };
        grown = ALIGNED(realloc(grown, size + 1), 64);
        for (size_t i = 0; i < COUNT_OF(blocks); i++)
            free(ALIGNED(blocks[i], 64));
    }
    free(grown);
}

START_TEST(big_sizes_are_aligned_too)
{
    for (size_t size = 8 * KIB; size < (sizeof size > 4 ? 300 : 150) * MIB; size += size / 11) {
        void *blocks[] = {malloc(size), malloc(size + 1), calloc(1, size)};
        for (size_t i = 0; i < COUNT_OF(blocks); i++)
            free(ALIGNED(blocks[i], 64));
    }
}

SUITE(minimum, no_band_of_sizes_is_missed, big_sizes_are_aligned_too)
