/* With toy_malloc.c, a mock of release 0.1.0's libaligned-preload.so. */
#include "base/bits.h"
#include "released_query.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>

/* Calls of each service, in the structure's order. */
size_t old_copy_calls[4];

static void *allocate_zeroed(size_t align, size_t size)
{
    old_copy_calls[0]++;
    return memalign(align, size); /* The toy's memory is always fresh. */
}

static void *reallocate(void *old, size_t align, size_t size)
{
    old_copy_calls[1]++;
    void *block = memalign(align, size);
    if (block && old) {
        memcpy(block, old, min_size(size, malloc_usable_size(old)));
        free(old);
    }
    return block;
}

static void get_stats(struct aligned_stats *stats, size_t size)
{
    old_copy_calls[2]++;
    memset(stats, 0, size);
}

static void announce_aligned_malloc(void)
{
    old_copy_calls[3]++;
}

void free_aligned_sized(void *block, size_t align, size_t size)
{
    static const struct released_services services = {sizeof services, allocate_zeroed, reallocate,
                                                      get_stats, announce_aligned_malloc};
    if (!block && align == RELEASED_QUERY)
        *(const struct released_services **)size = &services;
    free(block);
}
