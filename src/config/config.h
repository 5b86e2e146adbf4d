/* The settings of a process, and the environment variables that they come from. */
#pragma once

#include "base/compiler.h"
#include "config/rules.h"

struct config {
    const char *backend;
    struct rules rules;
    bool passthrough;
    bool has_huge_pages; /* the user has chosen a size, or none */
    size_t huge_from;    /* blocks of this size or more must be on them; 0 for none */
    bool report;
    const char *report_file; /* NULL for text on standard error; points into the setting's text */
    bool exact;
    bool has_keep;
    size_t keep;             /* SIZE_MAX for all */
    size_t profile_interval; /* 0 unless it samples from the start */

    /* The library works these out at start-up. */
    size_t backend_below;       /* plain requests below this size are the backend's */
    bool calls_backend_by_name; /* the program imports functions such as mallocx or mi_free */
    bool libc_is_redirected;    /* code that is bound to libc's own malloc gets ours */
    bool diagnose;              /* exact, and the launcher's tracer is listening */
};

#define PROFILE_INTERVAL_DEFAULT (512 * KIB)

#define CONFIG_DEFAULTS ((struct config){.backend = "auto"})

/* This process's settings. Read-only once the library has started. */
extern HIDDEN struct config settings;

enum setting {
    SETTING_BACKEND,
    SETTING_MIN_ALIGN,
    SETTING_PASSTHROUGH,
    SETTING_HUGE_PAGES,
    SETTING_REPORT,
    SETTING_EXACT,
    SETTING_KEEP,
    SETTING_PROFILE,
    SETTING_COUNT,
};

#define HUGE_PAGES_ARE_OFF "the kernel has transparent huge pages off; carrying on without them"

#define STILL_SERVES "still serves the plain calls that match no rule; with -a 16, libaligned does"

/* A setting that passthrough rules out, or SETTING_COUNT. */
enum setting config_conflict(const struct config *config);
const char *config_conflict_cause(enum setting setting);

static inline bool config_wants_huge_pages(const struct config *config, size_t size)
{
    return config->huge_from != 0 && size >= config->huge_from;
}

/* No plain request below this size needs anything that the backend does not give. */
size_t config_plain_limit(const struct config *config);

const char *config_variable(enum setting setting);

/* Applies one value and returns NULL, or changes nothing and returns the cause. */
const char *config_set(struct config *config, enum setting setting, const char *text);

/* Applies every variable. A bad one is ignored with a warning; privileged programs ignore all. */
void config_read_environment(struct config *config);
