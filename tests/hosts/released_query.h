/* How release 0.1.0 finds the copy that serves the process. Never change this file. */
#pragma once

#include <stddef.h>

#define RELEASED_QUERY ((size_t)0x616c6967)

struct aligned_stats;

struct released_services {
    size_t size;
    void *(*allocate_zeroed)(size_t align, size_t size);
    void *(*reallocate)(void *block, size_t align, size_t size);
    void (*get_stats)(struct aligned_stats *stats, size_t size);
    void (*announce_aligned_malloc)(void);
};

void free_aligned_sized(void *block, size_t align, size_t size);
