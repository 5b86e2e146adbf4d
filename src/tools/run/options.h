/* The command line. Each option sets one variable, which is how the library learns of it. */
#pragma once

#include "config/config.h"

struct options {
    struct config config;     /* from the options and the variables that were set already */
    const char *backend_file; /* as given to --backend, or NULL */
    bool diagnose;            /* also set by --suggest */
    bool suggest;
    const char *findings_file; /* or NULL */
    int error_status;          /* or 0 */
    /* The options that a suggested command needs too, each NULL if it was not given. */
    char *lasting[SETTING_COUNT + 1];
    bool force;
    char **command;
    const char *stats_pid; /* as given to --stats, or NULL */
    bool json;
    bool has_run_option; /* any but those two */
};

/* Exits on --help, --version, --stats and any bad setting. */
struct options options_parse(int argc, char **argv);
