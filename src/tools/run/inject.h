/* Puts the library, and the backend if it must be loaded, into LD_PRELOAD. */
#pragma once

#include "config/config.h"

struct injection {
    const char *library;
    bool has_jemalloc;
    bool insists_on_libc; /* as the backend, even if jemalloc is loaded */
};

/* The absolute path of the FILE of --backend FILE, to be freed. Exits if it is no backend. */
char *inject_find_backend(const char *name);

/* `backend_path` may be NULL. */
struct injection inject_library(const struct config *config, const char *backend_path);

/* Whether this value of LD_PRELOAD, which may be NULL, loads libaligned. */
bool inject_is_listed(const char *preload);
