/* The default mode: sends each request to the heap or the backend, and each block back to its
 * owner. */
#include "backend/backend.h"
#include "base/os.h"
#include "modes/request.h"
#include "modes/resize.h"

static void recover_memory(void)
{
    os_read_address_limit();
    heap_trim();
}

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
    if (UNLIKELY(!block)) {
        recover_memory();
        block = try_allocate(request);
    }
    return block;
}

static void *reallocate(void *block, const struct request *request)
{
    if (heap_owns(block))
        return resize_block(&normal_mode, block, heap_live_size(block), request);
    if (!request->for_backend)
        return resize_block(&normal_mode, block, backend.usable_size(block), request);
    if (!request_is_possible(request))
        return NULL;
    void *resized = backend.resize(block, request_bytes(request));
    if (UNLIKELY(!resized)) {
        recover_memory();
        resized = backend.resize(block, request_bytes(request));
    }
    return resized;
}

static void release(void *block)
{
    (heap_owns(block) ? heap_free : backend.release)(block);
}

static size_t usable_size(void *block)
{
    return heap_owns(block) ? heap_usable_size(block) : backend.usable_size(block);
}

static bool trim(size_t pad)
{
    bool released = heap_trim();
    return passthrough_mode.trim(pad) || released;
}

const struct mode normal_mode = {allocate, reallocate, release, usable_size, trim};
