#include "policy/services.h"

#include "policy/policy.h"
#include "policy/startup.h"

static void *allocate_zeroed(size_t align, size_t size)
{
    return policy_allocate_zeroed(size, align, ENTRY_ALIGNED_CALLOC);
}

static void *reallocate(void *block, size_t align, size_t size)
{
    return policy_reallocate(block, size, align, ENTRY_ALIGNED_REALLOC);
}

const struct services *services_offered(void)
{
    static const struct services services = {sizeof services, allocate_zeroed, reallocate};
    return startup_is_active() ? &services : NULL;
}
