/* Puts the library, and jemalloc if it is wanted, into LD_PRELOAD. */
#pragma once

#include "config/config.h"

struct injection {
    const char *library;
    bool has_jemalloc;
    bool blocks_are_jemallocs; /* all of them, if it is loaded */
};

struct injection inject_library(const struct config *config);
