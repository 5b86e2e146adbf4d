/* The command line. Each option sets one variable, which is how the library learns of it. */
#pragma once

#include "config/config.h"

struct options {
    struct config config;     /* from the options and the variables that were set already */
    const char *backend_file; /* as given to --backend, or NULL */
    bool diagnose;
    bool force;
    char **command;
};

/* Exits on --help, --version and any bad setting. */
struct options options_parse(int argc, char **argv);
