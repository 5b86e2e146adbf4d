#include "runtime/classes.h"

#include "config/config.h"
#include "heap/fast.h"

static bool reaches(const struct rule *rule, size_t end, size_t width)
{
    return rule->size <= end && (end < width || rule->max_size > end - width);
}

/* A rule that covers part of a step applies to the whole step: more alignment is never wrong. */
static uint8_t class_for_step(size_t end, size_t width, size_t align, bool is_plain,
                              rule_set libraries)
{
    if (config_wants_huge_pages(&settings, end))
        return CLASS_NONE;
    size_t doubtful_align = 0;
    for (size_t i = 0; i < settings.rules.count; i++) {
        const struct rule *rule = &settings.rules.rule[i];
        if (!rules_cover_call(&settings.rules, i, is_plain, libraries))
            continue;
        /* An aligned call may have been rounded up to here from a size in an earlier step. */
        size_t rounded_by = is_plain ? 0 : min_size(end & -end, rule->align / 2);
        if (rule->offset == 0 && reaches(rule, end, width))
            align = max_size(align, rule->align);
        else if (reaches(rule, end, max_size(width, rounded_by)))
            doubtful_align = max_size(doubtful_align, rule->offset ? SIZE_MAX : rule->align);
    }
    return doubtful_align > align ? CLASS_NONE : (uint8_t)size_class_for(max_size(end, 1), align);
}

uint8_t classes_for_small_step(size_t end, bool is_plain, rule_set libraries)
{
    /* A rule may lift a small size into a medium class, whose blocks are marked differently. */
    uint8_t size_class = class_for_step(end, SMALL_STEP, MALLOC_ALIGN, is_plain, libraries);
    return size_class_is_small(size_class) ? size_class : CLASS_NONE;
}

uint8_t classes_for_medium_step(size_t end, bool is_plain, bool is_wide, rule_set libraries)
{
    size_t align = is_wide ? 2 * (size_t)CACHE_LINE : MALLOC_ALIGN;
    return class_for_step(end, MEDIUM_STEP, align, is_plain, libraries);
}

size_t classes_uniform_align(void)
{
    size_t for_all = MALLOC_ALIGN;
    size_t for_some = 0;
    for (size_t i = 0; i < settings.rules.count; i++) {
        const struct rule *rule = &settings.rules.rule[i];
        if (rule->library[0] != '\0')
            continue;
        if (rule->offset != 0)
            return 0;
        if (rule->size == 0 && rule->max_size == SIZE_MAX)
            for_all = max_size(for_all, rule->align);
        for_some = max_size(for_some, rule->align);
    }
    return for_some <= for_all && settings.huge_from == 0 ? for_all : 0;
}
