#include "internal/parse_properties.h"

#include "config/config.h"
#include "hosts/host.h"

static bool matches(const struct rule *rule, size_t size, const char *file)
{
    return size >= rule->size && size <= rule->max_size && strstr(file, rule->library) == file;
}

/* If two rules match one block, they also match one with a size and a name that they mention. */
bool rules_can_tie(const struct rules *rules)
{
    const struct rule *end = rules->rule + rules->count;
    for (const struct rule *a = rules->rule; a < end; a++) {
        for (const struct rule *b = rules->rule; b < end; b++) {
            size_t size = max_size(a->size, b->size);
            if (a->align == b->align && a->offset != b->offset && matches(a, size, a->library) &&
                matches(b, size, a->library))
                return true;
        }
    }
    return false;
}

static void check_rule(const struct rule *rule)
{
    REQUIRE(is_power_of_two(rule->align) && rule->align <= GIB);
    REQUIRE(rule->offset % 16 == 0 && rule->offset < rule->align && rule->size <= rule->max_size);
    REQUIRE(rule->library[RULE_LIBRARY_MAX] == '\0' && !strpbrk(rule->library, "/,\n"));
    char plainest[200];
    /* The path keeps a space at the start of the name. */
    sprintf(plainest, "%zu+%zu@%zu-%zu%s%s", rule->align, rule->offset, rule->size, rule->max_size,
            rule->library[0] ? ":/" : "", rule->library);
    struct config again = CONFIG_DEFAULTS;
    REQUIRE(!config_set(&again, SETTING_MIN_ALIGN, plainest));
    REQUIRE(again.rules.count == 1 && memcmp(again.rules.rule, rule, sizeof *rule) == 0);
}

static void check_rules(const struct rules *rules)
{
    REQUIRE(rules->count >= 1 && rules->count <= RULES_MAX && !rules_can_tie(rules));
    for (size_t i = 0; i < rules->count; i++)
        check_rule(&rules->rule[i]);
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
