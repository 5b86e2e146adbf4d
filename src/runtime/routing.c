#include "runtime/routing.h"

#include "backend/backend.h"
#include "heap/heap.h"

CACHE_ALIGNED struct routing routing;

/* A rule that begins inside a step applies to the whole step: more alignment is never wrong. */
static uint8_t class_for_step(const struct config *config, size_t step_end, size_t align)
{
    if (config_wants_huge_pages(config, step_end))
        return CLASS_NONE;
    return (uint8_t)size_class_for(step_end, rules_owed(&config->rules, step_end, align));
}

static void fill_classes(const struct config *config)
{
    for (size_t step = 0; step < COUNT_OF(routing.small); step++) {
        /* A rule may lift a small size into a medium class, whose blocks are marked differently. */
        uint8_t size_class = class_for_step(config, (step + 1) * SMALL_STEP, 0);
        STORE_RELAXED(routing.small[step], size_class_is_small(size_class) ? size_class : 0);
    }
    for (size_t step = COUNT_OF(routing.small) * SMALL_STEP / MEDIUM_STEP;
         step < COUNT_OF(routing.medium[0]); step++) {
        size_t end = (step + 1) * MEDIUM_STEP;
        STORE_RELAXED(routing.medium[0][step], class_for_step(config, end, 0));
        STORE_RELAXED(routing.medium[1][step], class_for_step(config, end, 2 * (size_t)CACHE_LINE));
    }
}

static const struct mode *choose_mode(const struct config *config)
{
    if (config->diagnose)
        return &tracked_mode;
    if (config->exact)
        return &exact_mode;
    return config->passthrough ? &passthrough_mode : &normal_mode;
}

static void open_fast_paths(const struct config *config)
{
    if (!config->passthrough)
        fill_classes(config);
    atomic_store(&routing.backend_free, backend.release);
    atomic_store(&routing.backend_below, min_size(config_plain_limit(config), HEAP_REQUEST_MAX));
}

static void close_fast_paths(void)
{
    atomic_store(&routing.names_entries, true);
    atomic_store(&routing.backend_free, NULL);
    atomic_store(&routing.backend_below, 0);
    for (size_t step = 0; step < COUNT_OF(routing.small); step++)
        STORE_RELAXED(routing.small[step], CLASS_NONE);
    for (size_t step = 0; step < COUNT_OF(routing.medium[0]); step++) {
        STORE_RELAXED(routing.medium[0][step], CLASS_NONE);
        STORE_RELAXED(routing.medium[1][step], CLASS_NONE);
    }
    heap_close_free_path();
}

void routing_start(const struct config *config)
{
    const struct mode *mode = choose_mode(config);
    atomic_store(&routing.is_counting, config->report);
    if (config->report || config->exact)
        close_fast_paths();
    else
        open_fast_paths(config);
    atomic_store(&routing.mode, config->report ? counted_mode_around(mode) : mode);
}

void routing_start_counting(void)
{
    if (atomic_exchange(&routing.is_counting, true))
        return;
    atomic_store(&routing.mode, counted_mode_around(routing.mode));
    close_fast_paths();
}
