#include "route/route.h"

#include "backend/backend.h"
#include "base/os.h"
#include "config/config.h"
#include "heap/heap.h"

#include <string.h>

/* A growing block of this size or more gets half as much again, so that a program that grows it in
 * small steps pays for few copies. The spare pages are not touched. */
#define ROOMY_MIN (4 * KIB)

/* A block that shrinks by less than half stays as it is, but gives back the pages beyond this. */
#define TAIL_KEPT_MAX (32 * MIB)

static void recover_memory(void)
{
    os_read_address_limit();
    heap_trim();
}

static void *try_allocate(const struct request *request)
{
    bool zeroed = request->flags & BLOCK_ZEROED;
    size_t size = max_size(request->size, MALLOC_ALIGN);
    if (request->plain)
        return zeroed ? backend.allocate_zeroed(1, size) : backend.allocate(size);
    if (!settings.passthrough)
        return heap_allocate(size, request->align, request->flags);
    void *block = backend.allocate_aligned(request->align, size);
    if (block && zeroed)
        os_zero(block, size);
    return block;
}

void *route_allocate(struct request request)
{
    void *block = try_allocate(&request);
    if (UNLIKELY(!block)) {
        recover_memory();
        block = try_allocate(&request);
    }
    return block;
}

static bool is_on_the_right_pages(const void *block, const struct request *request)
{
    return settings.huge_from == 0 || large_is_huge(block) == ((request->flags & BLOCK_HUGE) != 0);
}

static bool still_fits(const void *block, size_t usable, const struct request *request)
{
    return request->size <= usable && is_aligned(block, request->align) &&
           usable / 2 <= round_up(request->size, request->align) &&
           is_on_the_right_pages(block, request);
}

static void purge_far_tail(char *block, size_t usable, size_t size)
{
    if (usable - size > TAIL_KEPT_MAX) {
        char *tail = align_pointer(block + size, TAIL_KEPT_MAX);
        os_purge(tail, (size_t)(block + usable - tail));
    }
}

static size_t with_room_to_grow(size_t usable, const struct request *request)
{
    size_t roomy = usable + usable / 2;
    bool worthwhile = request->size > usable && usable >= ROOMY_MIN && !request->plain &&
                      roomy <= HEAP_REQUEST_MAX - request->align;
    return worthwhile ? max_size(roomy, request->size) : request->size;
}

static void *try_reallocate(void *block, size_t usable, size_t roomy, struct request request)
{
    if (heap_owns(block) && !request.plain && is_on_the_right_pages(block, &request)) {
        void *resized = heap_resize(block, request.size, roomy, request.align);
        if (resized)
            return resized;
    }
    size_t kept = min_size(usable, request.size);
    request.size = roomy;
    void *moved = try_allocate(&request);
    if (moved) {
        memcpy(moved, block, kept);
        route_free(block);
    }
    return moved;
}

static void *reallocate_in_backend(void *block, size_t size)
{
    size = max_size(size, MALLOC_ALIGN);
    void *resized = backend.resize(block, size);
    if (UNLIKELY(!resized)) {
        recover_memory();
        resized = backend.resize(block, size);
    }
    return resized;
}

void *route_reallocate(void *block, struct request request)
{
    bool in_heap = heap_owns(block);
    if (!in_heap && request.plain)
        return reallocate_in_backend(block, request.size);
    size_t usable = in_heap ? heap_live_size(block) : backend.usable_size(block);
    if (still_fits(block, usable, &request)) {
        purge_far_tail(block, usable, request.size);
        return block;
    }
    struct request generous = request;
    generous.flags |= request.size > usable ? BLOCK_GROWING : 0;
    void *moved = try_reallocate(block, usable, with_room_to_grow(usable, &request), generous);
    if (LIKELY(moved))
        return moved;
    /* A block that only shrinks can stay as it is. */
    if (request.size <= usable && is_aligned(block, request.align))
        return block;
    recover_memory();
    return try_reallocate(block, usable, request.size, request);
}

void route_free(void *block)
{
    if (!heap_owns(block))
        backend.release(block);
    else if (!cache_push(thread_cache, page_map_class(block), block))
        heap_free(block);
}

size_t route_usable_size(void *block)
{
    return heap_owns(block) ? heap_usable_size(block) : backend.usable_size(block);
}

bool route_trim(size_t keep)
{
    bool released = heap_trim();
    return (backend.trim && backend.trim(keep)) || released;
}
