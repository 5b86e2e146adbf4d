/* Puts the library, and jemalloc if it is wanted, into LD_PRELOAD. */
#pragma once

#include "config/config.h"

struct injection {
    const char *library;
    bool has_jemalloc;
};

struct injection inject_library(const struct config *config);
