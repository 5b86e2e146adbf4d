/* The settings of a process, and the environment variables that they come from. */
#pragma once

#include "config/rules.h"

struct config {
    const char *backend;
    struct rules rules;
    bool passthrough;
};

#define CONFIG_DEFAULTS ((struct config){.backend = "auto"})

enum setting { SETTING_BACKEND, SETTING_MIN_ALIGN, SETTING_PASSTHROUGH, SETTING_COUNT };

/* Plain requests of this size or more need something that the backend does not give. */
size_t config_plain_limit(const struct config *config);

const char *config_variable(enum setting setting);

/* Applies one value and returns NULL, or changes nothing and returns the cause. */
const char *config_set(struct config *config, enum setting setting, const char *text);

/* Applies every variable. A bad one is ignored with a warning; privileged programs ignore all. */
void config_read_environment(struct config *config);
