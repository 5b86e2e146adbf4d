#include "dispatch/slow.h"

#include "backend/backend.h"
#include "dispatch/arenas.h"
#include "dispatch/callers.h"
#include "dispatch/reserve.h"
#include "modes/tracked/history.h"
#include "profile/blocks.h"
#include "profile/profile.h"
#include "report/counters.h"

#include <errno.h>

THREAD_LOCAL struct forwarded_call dispatch_forwarded;

/* Serves a call made during start-up (`mode` is NULL), or resizes a block of the reserve. */
static COLD void *serve_with_reserve(const struct mode *mode, void *old,
                                     const struct request *request)
{
    if (old && !reserve_owns(old))
        return NULL;
    void *block = mode ? mode->allocate(request) : reserve_allocate(request->size, request->align);
    if (block && old)
        memcpy(block, old, min_size(reserve_usable_size(old), request->size));
    return block;
}

static COLD void heed_profiler(void)
{
    if (profile_poll_control())
        routing_add_facts(profile_is_on() ? FACT_HAS_SAMPLES : 0);
}

static void *serve(const struct mode *mode, void *old, const struct request *request,
                   const void *caller)
{
    if (UNLIKELY(!mode || (old && reserve_owns(old))))
        return serve_with_reserve(mode, old, request);
    if (UNLIKELY(PEEK(profile_control.has_request) | PEEK(profile_control.state)))
        heed_profiler();
    if (old && UNLIKELY(routing_has_fact(FACT_COUNTS)))
        counters_sample_huge_pages();
    if (UNLIKELY(routing_has_fact(FACT_HAS_SAMPLES)))
        return old ? sampled_reallocate(mode, old, request, caller)
                   : sampled_allocate(mode, request, caller);
    return old ? mode->reallocate(old, request) : mode->allocate(request);
}

void *dispatch_serve(void *old, size_t size, size_t align, enum entry entry, const void *caller)
{
    if (old && dispatch_resize_in_arena(&old, align ? align : MALLOC_ALIGN, max_size(size, 1)))
        return old;
    int saved_errno = errno;
    const struct mode *mode = routing_mode();
    unsigned flags = entry_zeroes(entry) ? BLOCK_ZEROED : 0;
    if (UNLIKELY(dispatch_forwarded.caller)) {
        entry = dispatch_forwarded.entry;
        caller = dispatch_forwarded.caller;
        dispatch_forwarded.caller = NULL;
    }
    rule_set libraries = UNLIKELY(PEEK(call_sites.mask)) ? callers_look_up(caller) : 0;
    struct request request = request_for(size, align, flags, entry, libraries);
    void *block = serve(mode, old, &request, caller);
    if (UNLIKELY(routing_has_fact(FACT_COUNTS)))
        counters_add_allocation(&request, block);
    /* Update the routing before returning the first heap block, or free would pass it to the
     * backend. */
    if (UNLIKELY(!routing_has_fact(FACT_HEAP_IS_USED)) && heap_is_in_use())
        routing_add_facts(FACT_HEAP_IS_USED);
    errno = block ? saved_errno : ENOMEM;
    return block;
}

void dispatch_free_in_backend(void *block)
{
    heap_count_backends_free();
    backend.release(block);
}

void dispatch_free(void *block)
{
    const struct mode *mode = routing_mode();
    if (!block || dispatch_free_in_arena(block) || reserve_owns(block) || !mode)
        return;
    int saved_errno = errno;
    if (UNLIKELY(routing_has_fact(FACT_COUNTS))) {
        counters_sample_huge_pages();
        counters_add_free();
    }
    if (settings.backend_below != 0 && heap_may_decay() && !heap_owns(block))
        heap_count_backends_free();
    if (UNLIKELY(routing_has_fact(FACT_HAS_SAMPLES)))
        sampled_release(mode, block);
    else
        mode->release(block);
    errno = saved_errno;
}

size_t dispatch_usable_size(void *block)
{
    struct arena_range owner;
    if (dispatch_find_arena(block, &owner))
        return owner.functions->usable_size(owner.arena, block);
    if (UNLIKELY(reserve_owns(block)))
        return reserve_usable_size(block);
    return block && routing_mode() ? sampled_usable_size(routing_mode(), block) : 0;
}

bool dispatch_trim(size_t pad)
{
    if (!routing_mode())
        return false;
    int saved_errno = errno;
    if (settings.diagnose)
        history_release();
    bool released = !settings.passthrough && heap_trim();
    released |= backend.trim && backend.trim(pad);
    errno = saved_errno;
    return released;
}

bool dispatch_owns(const void *pointer)
{
    return page_map_class(pointer) != CLASS_NONE || reserve_owns(pointer);
}
