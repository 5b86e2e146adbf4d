#define ALIGNED_NO_MACROS
#include "api/services.h"

#include "aligned_malloc.h"
#include "dispatch/arenas.h"
#include "dispatch/fast.h"
#include "modes/counted/counters.h"
#include "runtime/startup.h"

#include <string.h>

static void *allocate_zeroed(size_t align, size_t size)
{
    if (UNLIKELY(!PEEK(routing.ignores_callers)))
        return dispatch_for_caller(NULL, size, align, ENTRY_ALIGNED_CALLOC, RETURN_ADDRESS());
    /* A bigger block may be zero already, which only the slow path knows. */
    void *block = pop_within(size, align, PEEK(routing.aligned_below), 0);
    return LIKELY(block) ? memset(block, 0, size)
                         : dispatch_allocate_zeroed(size, align, ENTRY_ALIGNED_CALLOC);
}

static void *reallocate(void *block, size_t align, size_t size)
{
    if (UNLIKELY(!PEEK(routing.ignores_callers)))
        return dispatch_for_caller(block, size, align, ENTRY_ALIGNED_REALLOC, RETURN_ADDRESS());
    return dispatch_resize(block, size, align, ENTRY_ALIGNED_REALLOC);
}

static void get_stats(struct aligned_stats *result, size_t size)
{
    struct aligned_stats stats;
    routing_start_counting();
    counters_read(&stats);
    stats.size = min_size(size, sizeof stats);
    memset(result, 0, size);
    memcpy(result, &stats, (size_t)stats.size);
}

static void announce_aligned_malloc(void)
{
    dispatch_announce(ENTRY_ALIGNED_MALLOC, RETURN_ADDRESS());
}

static bool is_arena_block(const void *block)
{
    struct arena_range owner;
    return dispatch_find_arena(block, &owner);
}

static void announce_caller(unsigned entry, const void *caller)
{
    dispatch_announce(entry, caller);
}

#define SERVICES_WITH(announce)                                                                    \
    {                                                                                              \
        sizeof(struct services), allocate_zeroed, reallocate, get_stats, announce_aligned_malloc,  \
            dispatch_add_arena_range, ranges_remove, is_arena_block, announce                      \
    }

const struct services *services_offered(void)
{
    static const struct services ordinary = SERVICES_WITH(NULL);
    static const struct services by_caller = SERVICES_WITH(announce_caller);
    if (!startup_is_active())
        return NULL;
    return routing.ignores_callers ? &ordinary : &by_caller;
}
