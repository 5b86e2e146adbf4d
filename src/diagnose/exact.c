#include "diagnose/exact.h"

#include "heap/heap.h"

#include <string.h>

static size_t offset_of(const void *block)
{
    return (uintptr_t)block & -(uintptr_t)block;
}

static char *base_of(const void *block)
{
    return (char *)((uintptr_t)block - offset_of(block));
}

bool exact_owns(const void *pointer)
{
    size_t offset = offset_of(pointer);
    if (offset < GRANULE)
        return offset >= MALLOC_ALIGN && heap_owns(pointer);
    return large_starts_at(base_of(pointer)) && large_usable_size(base_of(pointer)) > offset;
}

void exact_free(void *block)
{
    route_free(exact_owns(block) ? base_of(block) : block);
}

size_t exact_usable_size(void *block)
{
    if (!exact_owns(block))
        return route_usable_size(block);
    return route_usable_size(base_of(block)) - offset_of(block);
}

void *exact_serve(void *old, struct request request)
{
    size_t offset = request.align;
    if (offset > HEAP_REQUEST_MAX / 4 || request.size > HEAP_REQUEST_MAX - 3 * offset)
        return NULL;
    struct request padded = {request.size + offset, 2 * offset, request.flags, false};
    bool same_offset = old && offset_of(old) == offset && exact_owns(old);
    char *base = same_offset ? route_reallocate(base_of(old), padded) : route_allocate(padded);
    if (!base)
        return NULL;
    if (old && !same_offset) {
        memcpy(base + offset, old, min_size(exact_usable_size(old), request.size));
        exact_free(old);
    }
    return base + offset;
}
