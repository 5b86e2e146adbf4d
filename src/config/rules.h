/* Rules, as in ALIGN[+OFFSET][@MIN[-MAX]][:LIBRARY]. */
#pragma once

#include "base/bits.h"

#include <string.h>

#define RULES_MAX 16
#define RULE_LIBRARY_MAX 63

struct rule {
    size_t align;
    size_t offset;   /* of the byte that is aligned; a multiple of MALLOC_ALIGN, below `align` */
    size_t size;     /* the least that it applies to */
    size_t max_size; /* the most, or SIZE_MAX */
    char library[RULE_LIBRARY_MAX + 1]; /* the start of a file's base name; empty for any */
};

struct rules {
    size_t count;
    struct rule rule[RULES_MAX];
};

/* A set of rules, with a bit for each: those whose LIBRARY names the caller. */
typedef uint16_t rule_set;
_Static_assert(RULES_MAX <= 16, "every rule has a bit");

/* Whether rule `index` is for this kind of call, whatever its size. */
static inline bool rules_cover_call(const struct rules *rules, size_t index, bool is_plain,
                                    rule_set libraries)
{
    const struct rule *rule = &rules->rule[index];
    return (is_plain || rule->offset == 0) && (rule->library[0] == '\0' || libraries >> index & 1);
}

/* The rule that asks most of a block, or NULL if none asks more than its caller did. `asked_align`
 * is 0 for a plain call. What is owed may fall as the size grows. */
static inline const struct rule *rules_strongest(const struct rules *rules, size_t size,
                                                 size_t asked_align, rule_set libraries)
{
    const struct rule *strongest = NULL;
    size_t align = max_size(asked_align, MALLOC_ALIGN);
    for (size_t i = 0; i < rules->count; i++) {
        const struct rule *rule = &rules->rule[i];
        if (size >= rule->size && size <= rule->max_size && rule->align > align &&
            rules_cover_call(rules, i, asked_align == 0, libraries)) {
            strongest = rule;
            align = rule->align;
        }
    }
    return strongest;
}

/* How far a block lies behind an aligned address, if its byte at `offset` is aligned. */
static inline size_t shift_for(size_t align, size_t offset)
{
    return -offset & (align - 1);
}

static inline bool rules_have_offsets(const struct rules *rules)
{
    for (size_t i = 0; i < rules->count; i++) {
        if (rules->rule[i].offset != 0)
            return true;
    }
    return false;
}

/* The rules whose LIBRARY is the start of this base name. For NULL, all that have a LIBRARY. */
static inline rule_set rules_naming(const struct rules *rules, const char *name)
{
    rule_set named = 0;
    for (size_t i = 0; i < rules->count; i++) {
        const char *library = rules->rule[i].library;
        if (library[0] != '\0' && (!name || strncmp(name, library, strlen(library)) == 0))
            named |= (rule_set)(1U << i);
    }
    return named;
}

static inline bool rules_have_libraries(const struct rules *rules)
{
    return rules_naming(rules, NULL) != 0;
}
