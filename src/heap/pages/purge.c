#include "heap/pages/purge.h"

#include "heap/pages/account.h"
#include "heap/pages/region.h"
#include "heap/pages/span.h"

static void note_purged(struct purge_order *order, size_t size)
{
    order->wanted = excess_over(order->wanted, size);
    order_spend(order, max_size(size, EFFORT_OF_SYSTEM_CALL));
}

/* Returns how much of it was dirty. */
static size_t release_region(struct run *any)
{
    struct shard *shard = any->shard;
    struct region region = *any->region;
    size_t dirty = shard->dirty;
    metadata_free(&shard->records, any->region, sizeof region);
    runs_remove_region(any);
    dirty -= shard->dirty;
    shard_unlock(shard);
    region_release(&region);
    shard_lock(shard);
    return dirty;
}

/* If the backend could hand its addresses out again, a second free of the block that was just freed
 * would reach the backend. */
static bool region_may_stay_empty(const struct region *region)
{
    struct history history = {.refaulted = LOAD_RELAXED(account.refaulted)};
    return region_returns_to_backends_heap(region) ||
           policy_keeps_empty_region(&history, region->size, regions.address_limit);
}

/* The lock stays held, so that nobody takes the span's blocks meanwhile. */
static void purge_span(struct run *span, struct purge_order *order)
{
    runs_stop_aging(span);
    order_spend(order, EFFORT_OF_VISIT);
    char *start = NULL;
    for (size_t size = 0; (size = span_claim_free_pages(span, &start)) > 0;) {
        region_purge(span->region, start, size);
        note_purged(order, size);
    }
}

/* What a purge leaves of a huge page would be next in line, and that would break the page up. */
static void spare_for_now(struct run *edge, uint64_t now)
{
    if (edge && edge->state == RUN_DIRTY && edge->size < regions.huge_page_size) {
        runs_stop_aging(edge);
        runs_start_aging(edge, now);
    }
}

/* Blocks are cut from the front of a run, so it loses its back first. */
static struct run *cut_part_to_purge(struct run *run, size_t wanted)
{
    uint64_t now = os_milliseconds();
    size_t huge = regions.huge_page_size;
    bool is_warm = run->unused_since + COLD_MS > now && wanted < run->shard->resident;
    bool spares_edges = is_warm && PEEK(run->region->has_had_huge_pages) &&
                        align_pointer(run->start, huge) + huge <= run_end(run);
    size_t unit = spares_edges ? huge : os_page_size();
    char *first = align_pointer(run->start, unit);
    char *end = (char *)round_down((uintptr_t)run_end(run), unit);
    size_t size = round_up(min_size(wanted, (size_t)(end - first)), unit);
    struct run *part = runs_cut(run, end - size, size, &(struct dirt){0});
    if (spares_edges) {
        spare_for_now(part->before, now);
        spare_for_now(part->after, now);
    }
    return part;
}

static void purge_run(struct run *run, struct purge_order *order)
{
    struct shard *shard = run->shard;
    size_t wanted = min_size(order->wanted, order->effort);
    if (!order->may_advise || (wanted >= run->size / 2 && runs_region_is_free(run) &&
                               !region_may_stay_empty(run->region))) {
        note_purged(order, release_region(run));
        return;
    }
    run = runs_have_descriptors(shard) ? cut_part_to_purge(run, wanted)
                                       : runs_cut(run, run->start, run->size, &(struct dirt){0});
    note_purged(order, run->size);
    shard_unlock(shard);
    region_purge(run->region, run->start, run->size);
    shard_lock(shard);
    run = runs_give_clean(run);
    if (!run->before && !run->after && !region_may_stay_empty(run->region))
        release_region(run);
}

static struct run *next_to_purge(struct shard *shard, const struct purge_order *order)
{
    runs_settle(shard);
    struct run *run = runs_oldest_dirty(shard);
    if (!order->may_advise) {
        /* The heap is small, so the list is short. */
        while (run && (run->state == RUN_SPAN || !runs_region_is_free(run)))
            run = run_by_age(run->by_age.next);
        return run;
    }
    /* A run that could not be kept even alone goes first, and the smaller ones can then stay. */
    if (run && runs_big_dirty(shard)->size > shard->lease && shard->dirty > shard->lease)
        return runs_big_dirty(shard);
    /* A whole run costs one system call, and a span may cost one for every other page. */
    bool has_run = run && run->unused_since < order->unused_before;
    return has_run || !order->takes_spans ? run : run_by_age(shard->dirty_list.first);
}

void purge_dirty(struct shard *shard, struct purge_order *order)
{
    struct run *run = NULL;
    while (order_is_open(order) && (run = next_to_purge(shard, order)) &&
           run->unused_since < order->unused_before)
        (run->state == RUN_SPAN ? purge_span : purge_run)(run, order);
}

void purge_empty_regions(struct shard *shard, struct purge_order *order)
{
    struct run *run = NULL;
    while (order_is_open(order) && (run = run_by_age(shard->empty_regions.first)) &&
           run->unused_since < order->unused_before &&
           (run->region->is_mapped || !region_avoids_backend())) {
        order->wanted = excess_over(order->wanted, run->size);
        order_spend(order, EFFORT_OF_SYSTEM_CALL);
        release_region(run);
    }
}
