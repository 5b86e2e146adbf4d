/* The command line. Each option sets one variable, which is how the library learns of it. */
#pragma once

#include "config/config.h"

struct options {
    struct config config;     /* from the options and the variables that were set already */
    const char *backend_file; /* as given to --backend, or NULL */
    bool diagnose;
    bool force;
    char **command;
    const char *stats_pid; /* as given to --stats, or NULL */
    bool json;
    bool has_run_option; /* any but those two */
};

/* Exits on --help, --version, --stats and any bad setting. */
struct options options_parse(int argc, char **argv);
