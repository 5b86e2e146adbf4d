#include "host/by_caller.h"

#include "dispatch/callers.h"
#include "host/operators.h"
#include "host/rebind.h"

struct plan {
    struct object this_copy;
    struct rebinding names[5];
    size_t count;
};

/* Copies of the library keep the ordinary entry points, which heed an announced caller. */
static bool rebind_in(const struct object *object, void *context)
{
    const struct plan *plan = context;
    if (!object_is_libaligned(object))
        rebind_references(object, &plan->this_copy, plan->names, plan->count);
    return false;
}

void by_caller_rebind(bool with_operators)
{
    bool has_backend_sizes = backend.serves_plain_calls && config_plain_limit(&settings) != 0;
    struct plan plan = {
        objects_this_copy(),
        {{"malloc", has_backend_sizes ? callers_malloc_beside_backend : callers_malloc},
         {"calloc", callers_calloc},
         {"posix_memalign", callers_posix_memalign},
         {NEW, new_by_caller},
         {NEW_ARRAY, new_by_caller}},
        with_operators ? 5 : 3};
    /* The static library's calls are bound when the program is linked. */
    if (!plan.this_copy.dynamic || !object_is_libaligned(&plan.this_copy) || !new_by_caller)
        return;
    objects_find(rebind_in, &plan);
    rebind_definitions(&plan.this_copy, plan.names, plan.count);
}
