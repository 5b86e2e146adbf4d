/* A namesake is another library's function with the same name as one of ours, such as
 * aligned_malloc. The loader binds every caller to the first definition; this module gives each
 * caller the definition that it was built for. */
#pragma once

#include "base/compiler.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct shared_name {
    const char *text;
    const void *our_callers[64];
    void *last_namesake;
    atomic_uint rebindings;
};

void *namesake_search(struct shared_name *name, const void *caller);

/* The function that this call was meant for, or NULL if that is ours. */
ALWAYS_INLINE void *namesake_for(struct shared_name *name, const void *caller)
{
    bool is_known =
        PEEK(name->our_callers[(uintptr_t)caller % COUNT_OF(name->our_callers)]) == caller;
    return LIKELY(is_known) ? NULL : namesake_search(name, caller);
}
