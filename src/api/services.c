#define ALIGNED_NO_MACROS
#include "api/services.h"

#include "aligned_malloc.h"
#include "dispatch/arenas.h"
#include "host/neighbours.h"
#include "report/counters.h"
#include "runtime/standard.h"
#include "runtime/startup.h"

/* Where nothing stands between the program's calls and this copy. */
static void *serve_directly(void *old, size_t size, size_t align, enum entry entry,
                            const void *caller)
{
    if (entry == ENTRY_ALIGNED_CALLOC)
        return standard_zeroed(size, align, false, entry, caller);
    void *block = old ? fast_resize(&routing.standard, old, size, align, false, caller)
                      : fast_allocate_if(&routing.standard, size, align, false, true, caller);
    return LIKELY(block) ? block : standard_resize_miss(old, size, align, entry, caller);
}

/* posix_memalign is the one aligned function that every wrapper and profiler knows. */
static void *allocate_by_name(size_t size, size_t align, enum entry entry, const void *caller)
{
    void *block = NULL;
    if (align > PTRDIFF_MAX || size > PTRDIFF_MAX - align ||
        DISPATCH_ON_BEHALF_OF(entry, caller,
                              posix_memalign(&block, max_size(align, sizeof block), size)) != 0)
        return fail_with(ENOMEM);
    return block;
}

/* Copies what fits of the old block, or zeroes the new one. */
static void *fill(void *block, size_t size, void *old, size_t usable, enum entry entry)
{
    if (block && old) {
        memcpy(block, old, min_size(usable, size));
        free(old);
    } else if (block && entry_zeroes(entry) && !os_zero(block, size)) {
        return fail_with(ENOMEM);
    }
    return block;
}

/* Through the standard functions, whoever provides them. Their realloc may lose the alignment. */
static void *serve_by_name(void *old, size_t size, size_t align, enum entry entry,
                           const void *caller)
{
    if (dispatch_resize_in_arena(&old, align, size))
        return old;
    size_t usable = old ? malloc_usable_size(old) : 0;
    if (resize_can_stay(old, usable, size, align))
        return old;
    size_t roomy = resize_with_room(usable, size, PTRDIFF_MAX);
    void *block = roomy > size ? allocate_by_name(roomy, align, entry, caller) : NULL;
    return fill(block ? block : allocate_by_name(size, align, entry, caller), size, old, usable,
                entry);
}

/* A checker must learn the exact size of each block, and see each write. */
static void *serve_under_checker(void *old, size_t size, size_t align, enum entry entry,
                                 const void *caller)
{
    (void)caller;
    KEEP_FRAME_POINTER();
    if (dispatch_resize_in_arena(&old, align, size))
        return old;
    bool is_possible = align <= PTRDIFF_MAX && size <= PTRDIFF_MAX - align;
    void *block =
        is_possible ? backend.allocate_aligned(max_size(align, MALLOC_ALIGN), size) : NULL;
    if (!block)
        return fail_with(ENOMEM);
    return entry_zeroes(entry) ? memset(block, 0, size)
                               : fill(block, size, old, old ? backend.usable_size(old) : 0, entry);
}

/* A dormant copy starts a heap for the main arena alone. */
static void *serve_from_own_heap(void *old, size_t size, size_t align, enum entry entry,
                                 const void *caller)
{
    (void)caller;
    if (dispatch_resize_in_arena(&old, align, size))
        return old;
    int saved_errno = errno;
    struct request request = {.size = size,
                              .align = max_size(align, MALLOC_ALIGN),
                              .flags = entry_zeroes(entry) ? BLOCK_ZEROED : 0};
    startup_own_heap();
    void *block = old ? normal_mode.reallocate(old, &request) : normal_mode.allocate(&request);
    errno = block ? saved_errno : ENOMEM;
    return block;
}

static void *serve_by_owner(void *old, size_t size, size_t align, enum entry entry,
                            const void *caller)
{
    return (heap_owns(old) ? serve_from_own_heap : serve_by_name)(old, size, align, entry, caller);
}

static void get_stats(struct aligned_stats *result, size_t size)
{
    struct aligned_stats stats;
    routing_add_facts(FACT_COUNTS);
    counters_read(&stats);
    stats.size = min_size(size, sizeof stats);
    memset(result, 0, size);
    memcpy(result, &stats, (size_t)stats.size);
}

#define SERVICES(serve, serve_main_arena, get_stats)                                               \
    {                                                                                              \
        serve, serve_main_arena, get_stats, dispatch_add_arena_range, ranges_remove,               \
            dispatch_search_arenas                                                                 \
    }

const struct services *services_offered(void)
{
    static const struct services direct = SERVICES(serve_directly, serve_directly, get_stats);
    static const struct services wrapped = SERVICES(serve_by_name, serve_by_name, get_stats);
    if (!startup_is_active())
        return NULL;
    return host_position() == IN_FRONT ? &direct : &wrapped;
}

const struct services *services_beside_another_malloc(void)
{
    static const struct services ordinary = SERVICES(serve_by_owner, serve_from_own_heap, NULL);
    static const struct services checked = SERVICES(serve_under_checker, serve_under_checker, NULL);
    if (!host_has_checker())
        return &ordinary;
    startup_ensure();
    return &checked;
}
