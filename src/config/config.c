#include "config/config.h"

#include "base/message.h"
#include "config/parse.h"

#include <stdlib.h>

size_t config_plain_limit(const struct config *config)
{
    size_t limit = SIZE_MAX;
    for (size_t i = 0; i < config->rules.count; i++)
        limit = min_size(limit, config->rules.rule[i].size);
    return limit;
}

const char *config_variable(enum setting setting)
{
    static const char *const variables[SETTING_COUNT] = {
        [SETTING_BACKEND] = "ALIGNED_BACKEND",
        [SETTING_MIN_ALIGN] = "ALIGNED_MIN_ALIGN",
        [SETTING_PASSTHROUGH] = "ALIGNED_PASSTHROUGH",
    };
    return variables[setting];
}

const char *config_set(struct config *config, enum setting setting, const char *text)
{
    switch (setting) {
    case SETTING_BACKEND:
        return parse_backend(text, &config->backend);
    case SETTING_MIN_ALIGN:
        return parse_rules(text, &config->rules);
    default:
        return parse_switch(text, &config->passthrough);
    }
}

void config_read_environment(struct config *config)
{
    for (enum setting setting = 0; setting < SETTING_COUNT; setting++) {
        const char *text = secure_getenv(config_variable(setting));
        if (!text || *text == '\0')
            continue;
        const char *cause = config_set(config, setting, text);
        if (cause)
            message_warn("ignoring %s='%.200s': %s", config_variable(setting), text, cause);
    }
}
