#include "dispatch/callers.h"

#include "base/loaded/loader.h"
#include "config/config.h"
#include "dispatch/libraries.h"

struct classes columns[COLUMNS];
struct call_sites call_sites;

/* The rule set of each column, ORed with TAKEN so that 0 means an unused column. */
enum { TAKEN = 1 << RULES_MAX };
static atomic_uint column_rules[COLUMNS] = {TAKEN};

void callers_start(void)
{
    classes_fill(&columns[0], 0);
    if (rules_have_libraries(&settings.rules)) {
        libraries_start();
        POKE(call_sites.mask, UINTPTR_MAX);
    }
}

/* Finds or claims the column for this rule set. Returns COLUMNS if none is left. */
static size_t column_for(rule_set libraries)
{
    for (size_t column = 0; column < COLUMNS; column++) {
        unsigned found = column_rules[column];
        if (found == 0 &&
            atomic_compare_exchange_strong(&column_rules[column], &found, TAKEN | libraries)) {
            classes_fill(&columns[column], libraries);
            return column;
        }
        if (found == (TAKEN | libraries))
            return column;
    }
    return COLUMNS;
}

/* Forgets every call site: a new object may be loaded at the address of an unloaded one. */
static void forget_call_sites(void)
{
    for (size_t i = 0; i < CALL_SITES; i++) {
        if (PEEK(call_sites.known[i]) != 0)
            POKE(call_sites.known[i], 0);
    }
    libraries_learn_names();
}

static COLD rule_set learn_call_site(const void *caller)
{
    rule_set libraries = 0;
    if (!libraries_at(caller, &libraries))
        return 0;
    /* The dynamic loader's call sites are never cached, so that each of its allocations comes here
     * and we notice when it loads an object. */
    if (loader_has_address(caller)) {
        if (loader_is_adding())
            forget_call_sites();
        return libraries;
    }
    size_t column = column_for(libraries);
    if (column < COLUMNS)
        PUBLISH(call_sites.known[(uintptr_t)caller % CALL_SITES], (uintptr_t)caller ^ column);
    return libraries;
}

rule_set callers_look_up(const void *caller)
{
    uintptr_t column = callers_column(caller);
    return LIKELY(column < COLUMNS) ? (rule_set)LOAD_RELAXED(column_rules[column])
                                    : learn_call_site(caller);
}
