/* Size rules: blocks of at least `size` bytes get at least `align`. */
#pragma once

#include "base/bits.h"

#define RULES_MAX 16

struct rule {
    size_t align;
    size_t size;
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
