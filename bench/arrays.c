/* Workloads on big arrays from plain malloc, whose time depends on where the blocks were put. */
#include "base/compiler.h"
#include "workload.h"

#include <string.h>

#define BIG_ARRAY (512 * MIB)

static void grow_in_steps(void)
{
    char *block = NULL;
    for (size_t size = 4 * KIB; size <= 64 * MIB; size += 4 * KIB) {
        block = checked(realloc(block, size), plain_align);
        memset(block + size - 4 * KIB, 1, 4 * KIB);
    }
    free(block);
}

static void grow_by_doubling(void)
{
    char *block = NULL;
    for (size_t size = 64; size <= 256 * MIB; size *= 2) {
        block = checked(realloc(block, size), plain_align);
        memset(block + size / 2, 1, size / 2);
    }
    free(block);
}

static void walk_columns(size_t length)
{
    volatile float *arrays[256];
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        arrays[i] = memset(allocate_plain(length * sizeof(float)), 0, length * sizeof(float));
    restart_clock();
    for (size_t visited = 0; visited < 256 * KIB; visited += length) {
        for (size_t column = 0; column < length; column++) {
            for (size_t i = 0; i < COUNT_OF(arrays); i++)
                arrays[i][column] += 1;
        }
    }
}

static void columns_65537(void)
{
    walk_columns(65537);
}

static void columns_16384(void)
{
    walk_columns(16384);
}

static void fill(void)
{
    free(memset(allocate_plain(BIG_ARRAY), 1, BIG_ARRAY));
}

static void random_update(void)
{
    volatile uint64_t *array = memset(allocate_plain(BIG_ARRAY), 1, BIG_ARRAY);
    uint64_t random = 1;
    restart_clock();
    for (size_t update = 0; update < 20000000; update++)
        array[random_below(&random, BIG_ARRAY / sizeof *array)] += update;
}

const struct workload array_workloads[] = {
    {"grow-in-steps", grow_in_steps},
    {"grow-by-doubling", grow_by_doubling},
    {"columns-65537", columns_65537},
    {"columns-16384", columns_16384},
    {"fill", fill},
    {"random-update", random_update},
    {NULL, NULL},
};
