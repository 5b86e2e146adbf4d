/* Start-up on first use: other libraries allocate before any constructor of ours has run. */
#pragma once

#include "dispatch/routing.h"

/* Does nothing if it is called from inside start-up itself. */
void startup_run(void);

ALWAYS_INLINE bool startup_is_done(void)
{
    return routing_mode() != NULL;
}

ALWAYS_INLINE void startup_ensure(void)
{
    if (UNLIKELY(!startup_is_done()))
        startup_run();
}

/* Says that this copy of the library is not the process's malloc, as after dlopen. If it is ever
 * called, it forwards the call to the allocator that is. */
void startup_stay_dormant(void);

/* Gives a copy that does not serve the process a heap of its own, for the main arena. */
void startup_own_heap(void);

/* Whether this copy has started, and serves the process. */
bool startup_is_active(void);

/* Whether this thread is inside startup_run, in a copy that is not dormant. */
bool startup_is_in_progress(void);

/* Whether the environment variable is set and not empty. Works before libc has set `environ`. */
bool startup_has_variable(const char *name);
