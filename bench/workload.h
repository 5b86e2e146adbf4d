/* Workloads use only the standard API, so that any allocator can be preloaded under them. */
#pragma once

#include "base/bits.h"

#include <stdlib.h>

struct workload {
    const char *name;
    void (*run)(void);
};

/* Each list ends with a NULL name. */
extern const struct workload speed_workloads[];
extern const struct workload memory_workloads[];
extern const struct workload array_workloads[];
extern const struct workload plain_workloads[];

/* `shape` is what follows "sweep" in the workload's name. */
void run_sweep(const char *shape);

/* Each thread is given its number. */
void run_threads(size_t count, void *(*body)(void *index));

/* One thread allocates this many blocks, and another frees them. */
void pass_between_threads(size_t blocks, void *(*next)(uint64_t *random));

_Noreturn void fail_workload(const char *problem);

/* Leaves set-up out of the measured time. */
void restart_clock(void);

/* What every block from plain malloc must be aligned to in this run. */
extern size_t plain_align;

/* From 0 to bound - 1, for a bound below 2^32. Cheap, so as not to hide the allocator's time. */
static inline size_t random_below(uint64_t *state, size_t bound)
{
    *state = *state * UINT64_C(6364136223846793005) + 1;
    return (size_t)(((*state >> 32) * bound) >> 32);
}

/* Checks a new block, and writes to it as any program would. */
static inline void *checked(void *block, size_t align)
{
    if (!block)
        fail_workload("out of memory");
    if (!is_aligned(block, align))
        fail_workload("misaligned block");
    *(volatile char *)block = 1;
    return block;
}

static inline void *allocate_aligned(size_t align, size_t size)
{
    void *block = NULL;
    if (posix_memalign(&block, align, size) != 0)
        fail_workload("out of memory");
    return checked(block, align);
}

static inline void *allocate_plain(size_t size)
{
    return checked(malloc(size), plain_align);
}
