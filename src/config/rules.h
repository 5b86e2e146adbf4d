/* Rules, as in ALIGN[+OFFSET][@MIN[-MAX]][:LIBRARY]. */
#pragma once

#include "base/bits.h"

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

/* The rule that asks most of a block of this size, or NULL if none asks more than `align`. */
static inline const struct rule *rules_strongest(const struct rules *rules, size_t size,
                                                 size_t align)
{
    const struct rule *strongest = NULL;
    for (size_t i = 0; i < rules->count; i++) {
        if (size >= rules->rule[i].size && rules->rule[i].align > align) {
            strongest = &rules->rule[i];
            align = strongest->align;
        }
    }
    return strongest;
}

/* The alignment owed to a block whose caller asked for `align`. It never falls as size grows. */
static inline size_t rules_owed(const struct rules *rules, size_t size, size_t align)
{
    align = max_size(align, MALLOC_ALIGN);
    const struct rule *rule = rules_strongest(rules, size, align);
    return rule ? rule->align : align;
}
