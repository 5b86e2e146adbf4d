/* The default mode: sends each request to the heap or the backend, and each block back to its
 * owner. */
#include "backend/backend.h"
#include "modes/request.h"
#include "modes/resize.h"

static void *try_allocate(const struct request *request)
{
    size_t size = request_bytes(request);
    if (!request->for_backend)
        return heap_allocate(size, request->align, request->flags);
    return request->flags & BLOCK_ZEROED ? backend.allocate_zeroed(1, size)
                                         : backend.allocate(size);
}

static void *allocate(const struct request *request)
{
    if (!request_is_possible(request))
        return NULL;
    void *block = try_allocate(request);
    return LIKELY(block) || !heap_make_room(request->size) ? block : try_allocate(request);
}

/* Where the backend serves no call, its blocks are only those that libc gave out by other ways. */
static void check_backends_block(const void *block)
{
    if (!backend.serves_plain_calls && backend.maps_big_blocks)
        heap_check_not_released(block);
}

static void *resize_in_backend(void *block, size_t size)
{
    void *resized = backend.resize(block, size);
    return LIKELY(resized) || !heap_make_room(size) ? resized : backend.resize(block, size);
}

static void *reallocate(void *block, const struct request *request)
{
    if (heap_owns(block))
        return resize_block(&normal_mode, block, heap_live_size(block), request);
    check_backends_block(block);
    if (request->for_backend)
        return request_is_possible(request) ? resize_in_backend(block, request_bytes(request))
                                            : NULL;
    return resize_backends_block(&normal_mode, block, request);
}

static void release(void *block)
{
    if (heap_owns(block)) {
        heap_free(block);
    } else {
        check_backends_block(block);
        backend.release(block);
    }
}

static size_t usable_size(void *block)
{
    return heap_owns(block) ? heap_usable_size(block) : backend_size(block);
}

static bool trim(size_t pad)
{
    bool released = heap_trim();
    return passthrough_mode.trim(pad) || released;
}

const struct mode normal_mode = {allocate, reallocate, release, usable_size, trim};
