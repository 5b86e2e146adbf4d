#include "policy/policy.h"

#include "policy/route.h"
#include "policy/startup.h"

#include <errno.h>

static void free_foreign_first(void *block)
{
    if (!startup_ensure())
        return;
    atomic_store(&policy_free_foreign, backend.release);
    policy_free_slowly(block);
}

void (*_Atomic policy_free_foreign)(void *block) = free_foreign_first;

/* False if no allocator could meet the request. Some glibc releases overflow on such. */
static bool make_request(struct request *request, size_t size, size_t align)
{
    if (!startup_ensure())
        return false;
    request->size = max_size(size, 1);
    request->align = rules_owed(&settings.rules, request->size, align);
    request->plain = align == 0 && request->size < config_plain_limit(&settings);
    return request->align <= HEAP_REQUEST_MAX && request->size <= HEAP_REQUEST_MAX - request->align;
}

static void *serve(void *old, size_t size, size_t align, unsigned flags, enum entry entry)
{
    (void)entry;
    int saved_errno = errno;
    struct request request = {.flags = flags};
    void *block = NULL;
    if (make_request(&request, size, align))
        block = old ? route_reallocate(old, request) : route_allocate(request);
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
    return serve(block, size, align, 0, entry);
}

void policy_free_slowly(void *block)
{
    if (!block)
        return;
    int saved_errno = errno;
    route_free(block);
    errno = saved_errno;
}

size_t policy_usable_size(void *block)
{
    return block && startup_ensure() ? route_usable_size(block) : 0;
}

bool policy_trim(size_t keep)
{
    int saved_errno = errno;
    bool released = startup_ensure() && route_trim(keep);
    errno = saved_errno;
    return released;
}
