/* Turns the arguments of a call into a request, by applying the settings. */
#pragma once

#include "config/config.h"
#include "heap/heap.h"
#include "modes/mode.h"

/* `align` is a power of two, or 0 if the caller asked for none. */
static inline struct request request_for(size_t size, size_t align, unsigned flags,
                                         enum entry entry, rule_set libraries)
{
    const struct rule *rule = rules_strongest(&settings.rules, size, align, libraries);
    return (struct request){
        .size = size,
        .asked_align = align,
        .align = rule ? rule->align : max_size(align, MALLOC_ALIGN),
        .offset = rule ? rule->offset : 0,
        .libraries = libraries,
        .flags = flags | (config_wants_huge_pages(&settings, size) ? BLOCK_HUGE : 0),
        .for_backend = align == 0 && size < settings.backend_below,
        .entry = entry,
    };
}

/* False if no allocator could meet the request. Some glibc releases overflow on such a request. */
static inline bool request_is_possible(const struct request *request)
{
    return request->align <= HEAP_REQUEST_MAX && request->size <= HEAP_REQUEST_MAX - request->align;
}

/* The size to ask an allocator for. Some align smaller blocks to less than MALLOC_ALIGN. */
static inline size_t request_bytes(const struct request *request)
{
    return max_size(request->size, MALLOC_ALIGN);
}
