/* Puts the library, and jemalloc if it is wanted, into LD_PRELOAD. */
#pragma once

#include "config/config.h"

struct injection {
    const char *library;
    bool has_jemalloc;
    bool insists_on_libc; /* as the backend, even if jemalloc is loaded */
};

struct injection inject_library(const struct config *config);

/* Whether this value of LD_PRELOAD, which may be NULL, loads libaligned. */
bool inject_is_listed(const char *preload);
