/* Workloads whose peak memory is the point. Every block is written in full. */
#include "base/compiler.h"
#include "workload.h"

#include <string.h>

static void *written(size_t align, size_t size)
{
    return memset(allocate_aligned(align, size), 1, size);
}

static void million_small(void)
{
    uint64_t random = 1;
    for (size_t i = 0; i < 1000000; i++)
        written(64, 1 + random_below(&random, 256));
}

/* glibc puts the small blocks into the gaps that alignment leaves, and they pin the holes. */
static void pinned_buffers(void)
{
    void *buffers[16] = {NULL};
    uint64_t random = 1;
    for (size_t round = 0; round < 20000; round++) {
        size_t slot = random_below(&random, COUNT_OF(buffers));
        free(buffers[slot]);
        buffers[slot] = written(4 * KIB, 4 * KIB + random_below(&random, 508 * KIB));
        size_t small_size = 16 + random_below(&random, 200);
        memset(allocate_plain(small_size), 1, small_size);
    }
}

static void two_16_mib(void)
{
    for (size_t round = 0; round < 40; round++) {
        void *first = written(64, 16 * MIB);
        void *second = written(64, 16 * MIB);
        allocate_plain(25);
        free(first);
        free(second);
    }
}

static void tensors(void)
{
    void *live[4] = {NULL};
    uint64_t random = 1;
    for (size_t round = 0; round < 300; round++) {
        size_t slot = random_below(&random, COUNT_OF(live));
        free(live[slot]);
        live[slot] = written(64, MIB + random_below(&random, 47 * MIB));
    }
}

const struct workload memory_workloads[] = {
    {"million-small", million_small},
    {"pinned-buffers", pinned_buffers},
    {"two-16-mib", two_16_mib},
    {"tensors", tensors},
    {NULL, NULL},
};
