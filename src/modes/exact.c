#include "modes/exact.h"

#include "modes/request.h"
#include "modes/shifted.h"

#include <string.h>

size_t exact_padding(const void *block)
{
    size_t shift = shift_of(block);
    return shift != 0 ? shift : (uintptr_t)block & -(uintptr_t)block;
}

static size_t padding_for(const struct request *request)
{
    return request->align - request->offset;
}

static char *base_of(const void *block)
{
    return (char *)((uintptr_t)block - exact_padding(block));
}

bool exact_owns(const void *pointer)
{
    size_t offset = exact_padding(pointer);
    if (offset < HEAP_CLASS_ALIGN_MAX)
        return offset >= MALLOC_ALIGN && heap_owns(pointer);
    return heap_is_large_block(base_of(pointer)) && heap_usable_size(base_of(pointer)) > offset;
}

/* The backend's own blocks also come here, from a program that calls the backend by name. */
static void release(void *block)
{
    normal_mode.release(exact_owns(block) ? base_of(block) : block);
}

static size_t usable_size(void *block)
{
    if (!exact_owns(block))
        return normal_mode.usable_size(block);
    return normal_mode.usable_size(base_of(block)) - exact_padding(block);
}

/* The request for the heap block. It is an impossible one if the padding would overflow. */
static struct request with_padding(struct request request)
{
    size_t align = request.align;
    bool overflows = align > HEAP_REQUEST_MAX / 4 || request.size > HEAP_REQUEST_MAX - 3 * align;
    request.size =
        overflows ? SIZE_MAX : max_size(request.size, request.offset + 1) + padding_for(&request);
    request.align = 2 * align;
    request.offset = 0;
    request.for_backend = false;
    return request;
}

static void *allocate(const struct request *request)
{
    struct request padded = with_padding(*request);
    char *base = normal_mode.allocate(&padded);
    return base ? base + padding_for(request) : NULL;
}

static void *reallocate(void *old, const struct request *request)
{
    if (exact_padding(old) == padding_for(request) && exact_owns(old)) {
        struct request padded = with_padding(*request);
        char *base = normal_mode.reallocate(base_of(old), &padded);
        return base ? base + padding_for(request) : NULL;
    }
    void *block = allocate(request);
    if (block) {
        memcpy(block, old, min_size(usable_size(old), request->size));
        release(old);
    }
    return block;
}

static bool trim(size_t pad)
{
    return normal_mode.trim(pad);
}

const struct mode exact_mode = {allocate, reallocate, release, usable_size, trim};
