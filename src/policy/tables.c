#include "policy/tables.h"

#include "heap/heap.h"

CACHE_ALIGNED struct tables tables;

/* A rule that begins inside a step applies to the whole step: more alignment is never wrong. */
static uint8_t class_for_step(const struct config *config, size_t step_end, size_t align)
{
    if (config_wants_huge_pages(config, step_end))
        return CLASS_NONE;
    return (uint8_t)size_class_for(step_end, rules_owed(&config->rules, step_end, align));
}

static void fill_classes(const struct config *config)
{
    for (size_t step = 0; step < COUNT_OF(tables.small); step++) {
        /* A rule may lift a small size into a medium class, whose blocks are marked differently. */
        uint8_t size_class = class_for_step(config, (step + 1) * SMALL_STEP, 0);
        STORE_RELAXED(tables.small[step], size_class_is_small(size_class) ? size_class : 0);
    }
    for (size_t step = COUNT_OF(tables.small) * SMALL_STEP / MEDIUM_STEP;
         step < COUNT_OF(tables.medium[0]); step++) {
        size_t end = (step + 1) * MEDIUM_STEP;
        STORE_RELAXED(tables.medium[0][step], class_for_step(config, end, 0));
        STORE_RELAXED(tables.medium[1][step], class_for_step(config, end, 2 * (size_t)CACHE_LINE));
    }
}

void tables_open(const struct config *config)
{
    if (!config->passthrough)
        fill_classes(config);
    atomic_store(&tables.backend_below, min_size(config_plain_limit(config), HEAP_REQUEST_MAX));
}

void tables_close(void)
{
    atomic_store(&tables.observed, true);
    atomic_store(&tables.backend_below, 0);
    for (size_t step = 0; step < COUNT_OF(tables.small); step++)
        STORE_RELAXED(tables.small[step], CLASS_NONE);
    for (size_t step = 0; step < COUNT_OF(tables.medium[0]); step++) {
        STORE_RELAXED(tables.medium[0][step], CLASS_NONE);
        STORE_RELAXED(tables.medium[1][step], CLASS_NONE);
    }
    thread_divert_frees();
}
