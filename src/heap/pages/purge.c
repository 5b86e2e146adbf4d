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
    struct history history = {.needed_again = LOAD_RELAXED(account.needed_again)};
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
    if (start && span->free_count > 0)
        span_move_to_back(span);
}

/* Part of a huge page would come back as small pages, at several times the cost. So warm memory
 * goes in whole huge pages where it can, and the parts wait until they are cold. */
static bool goes_in_huge_pages(const struct run *run, const struct purge_order *order)
{
    size_t huge = regions.huge_page_size;
    return !order->takes_spans && PEEK(run->region->has_had_huge_pages) &&
           gap_to_alignment(run->start, huge) + huge <= run->size;
}

/* Blocks are cut from the front of a run, so it loses its back first. */
static struct run *cut_part_to_purge(struct run *run, size_t wanted, size_t unit)
{
    char *first = align_pointer(run->start, unit);
    char *end = (char *)round_down((uintptr_t)run_end(run), unit);
    size_t size = round_up(min_size(wanted, (size_t)(end - first)), unit);
    return runs_cut(run, end - size, size, &(struct prior_state){0});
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
    size_t unit = goes_in_huge_pages(run, order) ? regions.huge_page_size : os_page_size();
    run = runs_have_descriptors(shard)
              ? cut_part_to_purge(run, wanted, unit)
              : runs_cut(run, run->start, run->size, &(struct prior_state){0});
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
    struct run *big = runs_big_dirty(shard);
    if (run && ((big->size > shard->lease && shard->dirty > shard->lease) ||
                (goes_in_huge_pages(big, order) && !goes_in_huge_pages(run, order))))
        return big;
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
