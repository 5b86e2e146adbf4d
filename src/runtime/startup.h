/* Start-up on first use: other libraries allocate before any constructor of ours has run. */
#pragma once

#include "runtime/routing.h"

/* False only for a call from inside start-up itself, which the reserve must serve. */
bool startup_run(void);

ALWAYS_INLINE bool startup_is_done(void)
{
    return routing_mode() != NULL;
}

ALWAYS_INLINE bool startup_ensure(void)
{
    return LIKELY(startup_is_done()) || startup_run();
}

/* Says that this copy of the library is not the process's malloc, as after dlopen. If it is ever
 * called, it forwards the call to the allocator that is. */
void startup_stay_dormant(void);

/* Gives a copy that does not serve the process a heap of its own, for the main arena. */
void startup_own_heap(void);

/* Whether this copy has started, and serves the process. */
bool startup_is_active(void);

/* Whether this thread is inside that start-up. */
bool startup_is_running(void);

/* Start-up calls these, and src/host defines them. The second may change the settings, and says
 * whether operator new and delete may use the fast paths. */
void host_before_start(void);
bool host_after_choosing_backend(void);
