/* Start-up on first use: other libraries allocate before any constructor of ours has run. */
#pragma once

#include "base/compiler.h"
#include "config/config.h"

extern HIDDEN atomic_bool startup_done;

/* False only for a call from inside start-up itself, which must fail. */
bool startup_run(void);

ALWAYS_INLINE bool startup_is_done(void)
{
    return atomic_load_explicit(&startup_done, memory_order_acquire);
}

ALWAYS_INLINE bool startup_ensure(void)
{
    return LIKELY(startup_is_done()) || startup_run();
}

/* This copy of the library is not the process's malloc. If it is ever called, it forwards. */
void startup_stay_dormant(void);

/* Whether this copy has started, and serves the process. */
bool startup_is_active(void);
