#include "internal/parse_properties.h"

#include "config/config.h"
#include "hosts/host.h"

static bool same_rules(const struct rules *a, const struct rules *b)
{
    return a->count == b->count && memcmp(a->rule, b->rule, a->count * sizeof *a->rule) == 0;
}

static void check_rules(const struct rules *rules)
{
    REQUIRE(rules->count >= 1 && rules->count <= RULES_MAX);
    char plainest[RULES_MAX * 44] = "";
    for (size_t i = 0; i < rules->count; i++) {
        REQUIRE(is_power_of_two(rules->rule[i].align) && rules->rule[i].align <= GIB);
        sprintf(strchr(plainest, '\0'), ",%zu@%zu", rules->rule[i].align, rules->rule[i].size);
    }
    struct config again = CONFIG_DEFAULTS;
    REQUIRE(!config_set(&again, SETTING_MIN_ALIGN, plainest + 1));
    REQUIRE(same_rules(&again.rules, rules));
}

void check_parse_properties(const char *text)
{
    for (enum setting setting = 0; setting < SETTING_COUNT; setting++) {
        struct config config = CONFIG_DEFAULTS;
        const char *cause = config_set(&config, setting, text);
        if (cause) {
            REQUIRE(*cause != '\0' && strcmp(config.backend, "auto") == 0);
            REQUIRE(config.rules.count == 0 && config.huge_from == 0);
            REQUIRE(!config.passthrough && !config.report && !config.exact);
        } else if (setting == SETTING_MIN_ALIGN) {
            check_rules(&config.rules);
        } else {
            REQUIRE(config.huge_from == 0 || config.huge_from >= 64 * KIB);
        }
    }
}
