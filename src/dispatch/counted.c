#include "dispatch/counted.h"

#include "dispatch/fast.h"
#include "dispatch/slow.h"
#include "profile/profile.h"
#include "report/counters.h"

ALWAYS_INLINE void *allocate_quickly(size_t size, size_t align, bool zeroes, const void *caller)
{
    if (align == 0 && size < ACQUIRE(routing.counted_backend_below)) {
        size_t bytes = max_size(size, MALLOC_ALIGN);
        return zeroes ? backend.allocate_zeroed(1, bytes) : backend.allocate(bytes);
    }
    void *block = align == 0
                      ? fast_allocate_if(&routing.counted, size, 1, true, !zeroes, caller)
                      : fast_allocate_if(&routing.counted, size, align, false, !zeroes, caller);
    return block && zeroes ? memset(block, 0, size) : block;
}

static NOINLINE void count(void *block, size_t size, size_t align, enum entry entry,
                           const void *caller)
{
    struct request request =
        request_for(size, align, 0, dispatch_forwarded.caller ? dispatch_forwarded.entry : entry,
                    callers_look_up(caller));
    counters_add_allocation(&request, block);
}

/* The slow path must handle an allocation that is due to be sampled, and any request from
 * aligned-run --heap. */
ALWAYS_INLINE bool may_skip_slow_path(size_t bytes)
{
    return !PEEK(profile_control.has_request) &&
           (!profile_is_on() || bytes <= chance_bytes_until_sample);
}

void *counted_allocate(size_t size, size_t align, enum entry entry, const void *caller)
{
    void *block = may_skip_slow_path(size)
                      ? allocate_quickly(size, align, entry_zeroes(entry), caller)
                      : NULL;
    if (UNLIKELY(!block))
        return dispatch_serve(NULL, size, align, entry, caller);
    if (profile_is_on())
        chance_bytes_until_sample -= min_size(size, chance_bytes_until_sample);
    if (routing_has_fact(FACT_COUNTS))
        count(block, size, align, entry, caller);
    return block;
}

void *counted_resize(void *old, size_t size, size_t align, enum entry entry, const void *caller)
{
    /* The report needs the slow path, because fast_move frees through the standard gate, which is
     * then closed. So do bigger sizes: the two paths would leave different room for growth, which
     * would bias the samples. */
    bool may_be_quick = !routing_has_fact(FACT_COUNTS) && may_skip_slow_path(size) &&
                        size <= SMALL_MAX / 3 * 2 && (align != 0 || size >= settings.backend_below);
    void *block = may_be_quick ? fast_resize(&routing.counted, old, size, max_size(align, 1),
                                             align == 0, caller)
                               : NULL;
    if (!block)
        return dispatch_serve(old, size, align, entry, caller);
    if (block != old)
        chance_bytes_until_sample -= min_size(size, chance_bytes_until_sample);
    return block;
}

bool counted_free(size_t size_class, void *block)
{
    bool is_freed = fast_free(&routing.counted, size_class, block);
    if (is_freed)
        counters_add_free();
    return is_freed;
}
