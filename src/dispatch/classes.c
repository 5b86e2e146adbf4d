#include "dispatch/classes.h"

#include "config/config.h"

/* An impossible alignment, which sends a call to the slow path for an offset or huge pages. */
#define ALIGN_UNKNOWN (SIZE_MAX / 2 + 1)

/* The largest alignment that the settings require of any size from `first` to `last`. All those
 * sizes can use it, since extra alignment is harmless. */
static size_t required_align(size_t first, size_t last, bool is_plain, rule_set libraries)
{
    size_t align = config_wants_huge_pages(&settings, last) ? ALIGN_UNKNOWN : MALLOC_ALIGN;
    for (size_t i = 0; i < settings.rules.count; i++) {
        const struct rule *rule = &settings.rules.rule[i];
        if (rule->size <= last && rule->max_size >= first &&
            rules_cover_call(&settings.rules, i, is_plain, libraries))
            align = max_size(align, rule->offset != 0 ? ALIGN_UNKNOWN : rule->align);
    }
    return align;
}

static uint8_t class_for_step(size_t end, size_t width, size_t least_align, bool is_plain,
                              rule_set libraries)
{
    size_t align = max_size(least_align,
                            required_align(excess_over(end + 1, width), end, is_plain, libraries));
    /* An aligned call is looked up by its size rounded up to its alignment, so a much smaller
     * request can land on this step. Use the slow path if a rule requires more alignment of such a
     * request than it would get here. */
    for (size_t asked = 2 * width;
         !is_plain && settings.rules.count > 0 && end % asked == 0 && asked <= end; asked *= 2) {
        if (required_align(end + 1 - asked, end, false, libraries) > max_size(asked, align))
            return CLASS_NONE;
    }
    return (uint8_t)size_class_for(max_size(end, 1), align);
}

static void fill_table(struct class_table *table, bool is_plain, rule_set libraries)
{
    for (size_t step = 0; step < COUNT_OF(table->small); step++) {
        POKE(table->small[step],
             class_for_step(step * SMALL_STEP, SMALL_STEP, 1, is_plain, libraries));
    }
    for (size_t step = SMALL_MAX / MEDIUM_STEP; step < COUNT_OF(table->medium[0]); step++) {
        for (size_t row = 0; row < COUNT_OF(table->medium); row++)
            POKE(table->medium[row][step],
                 class_for_step((step + 1) * MEDIUM_STEP, MEDIUM_STEP, (row + 1) * CACHE_LINE,
                                is_plain, libraries));
    }
}

void classes_fill(struct classes *classes, rule_set libraries)
{
    POKE(classes->small_align, required_align(0, SMALL_MAX, true, libraries));
    POKE(classes->large_align, required_align(SMALL_MAX + 1, SIZE_MAX, true, libraries));
    fill_table(&classes->plain, true, libraries);
    if (settings.rules.count > 0) {
        fill_table(&classes->aligned, false, libraries);
        return;
    }
    /* Without rules the two tables are equal, and copying is faster than computing. */
    for (size_t i = 0; i < sizeof classes->plain; i++)
        POKE(((uint8_t *)&classes->aligned)[i], ((const uint8_t *)&classes->plain)[i]);
}
