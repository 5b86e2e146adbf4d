#include "policy/policy.h"

#include "diagnose/exact.h"
#include "diagnose/history.h"
#include "policy/startup.h"
#include "report/counters.h"
#include "route/route.h"

#include <errno.h>

THREAD_LOCAL unsigned char policy_announced_entry;

static atomic_bool counting_on_request;

static bool is_counting(void)
{
    return settings.report || LOAD_RELAXED(counting_on_request);
}

void policy_start_counting(void)
{
    if (atomic_exchange(&counting_on_request, true))
        return;
    tables_close();
    foreign_divert();
}

/* False if no allocator could meet the request. Some glibc releases overflow on such. */
static bool complete_request(struct request *request, size_t size, size_t align)
{
    request->size = max_size(size, 1);
    request->align = rules_owed(&settings.rules, size, align);
    request->plain = align == 0 && size < config_plain_limit(&settings);
    if (config_wants_huge_pages(&settings, size))
        request->flags |= BLOCK_HUGE;
    return request->align <= HEAP_REQUEST_MAX && request->size <= HEAP_REQUEST_MAX - request->align;
}

static void *serve_plainly(void *old, struct request request)
{
    return old ? route_reallocate(old, request) : route_allocate(request);
}

static void *serve_in_mode(void *old, struct request request, struct origin origin)
{
    if (settings.diagnose)
        return track_serve(old, request, origin);
    return settings.exact ? exact_serve(old, request) : serve_plainly(old, request);
}

static void before_release(void *block)
{
    /* An exact block starts a little way into its large block. */
    if (settings.huge_from != 0 && is_counting() && (settings.exact || large_is_huge(block)))
        counters_sample_huge_pages();
}

static NOINLINE void *serve_observed(void *old, size_t size, size_t align, unsigned flags,
                                     enum entry entry)
{
    if (policy_announced_entry != 0)
        entry = policy_announced_entry - 1U;
    policy_announced_entry = 0;
    before_release(old);
    struct request request = {.flags = flags};
    void *block = NULL;
    if (complete_request(&request, size, align))
        block = serve_in_mode(old, request, (struct origin){size, align, entry});
    if (is_counting() && block)
        counters_add_allocation(entry, size, align, request.flags & BLOCK_HUGE);
    else if (is_counting())
        counters_add_failure();
    return block;
}

static void *serve(void *old, size_t size, size_t align, unsigned flags, enum entry entry)
{
    int saved_errno = errno;
    struct request request = {.flags = flags};
    void *block = NULL;
    if (startup_ensure()) {
        if (UNLIKELY(LOAD_RELAXED(tables.observed)))
            block = serve_observed(old, size, align, flags, entry);
        else if (complete_request(&request, size, align))
            block = serve_plainly(old, request);
    }
    errno = block ? saved_errno : ENOMEM;
    return block;
}

void *policy_allocate(size_t size, size_t align, enum entry entry)
{
    return serve(NULL, size, align, 0, entry);
}

void *policy_allocate_zeroed(size_t size, size_t align, enum entry entry)
{
    return serve(NULL, size, align, BLOCK_ZEROED, entry);
}

void *policy_reallocate(void *block, size_t size, size_t align, enum entry entry)
{
    if (heap_owns(block))
        foreign_drive_decay();
    return serve(block, size, align, 0, entry);
}

void policy_free_slowly(void *block)
{
    if (!block)
        return;
    int saved_errno = errno;
    before_release(block);
    if (heap_owns(block))
        foreign_drive_decay();
    if (is_counting())
        counters_add_free();
    if (settings.diagnose)
        track_free(block);
    else if (settings.exact)
        exact_free(block);
    else
        route_free(block);
    errno = saved_errno;
}

size_t policy_usable_size(void *block)
{
    if (!block || !startup_ensure())
        return 0;
    if (settings.diagnose)
        return track_usable_size(block);
    return settings.exact ? exact_usable_size(block) : route_usable_size(block);
}

bool policy_trim(size_t keep)
{
    int saved_errno = errno;
    history_release();
    bool released = startup_ensure() && route_trim(keep);
    errno = saved_errno;
    return released;
}
