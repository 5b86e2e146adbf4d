#include "heap/pages/page_heap.h"

#include "heap/pages/account.h"
#include "heap/pages/fills.h"
#include "heap/pages/region.h"

/* ---- Huge pages ---- */

static bool wants_huge_pages(const struct shard *shard, const struct run_request *request)
{
    if (!regions.chooses_huge_pages || !account_may_advise() || shard->index == HUGE_SHARD)
        return false;
    size_t credit = shard->fills[request->is_zeroed].credit;
    return (request->is_dense || credit >= request->size - request->size / 4) &&
           (request->size >= regions.huge_page_size || shard->handed_out >= SHARES_HUGE_PAGES_FROM);
}

void pages_advise(struct run *run)
{
    size_t huge = regions.huge_page_size;
    size_t gap = gap_to_alignment(run->start, huge);
    if (gap + huge <= run->size && regions.chooses_huge_pages && account_may_advise()) {
        region_advise(run->region, run->start + gap, round_down(run->size - gap, huge));
        run->flags |= RUN_ADVISED;
    }
}

/* The rest of the huge page in which the run ends, if that page can be had whole. */
static struct run *take_rest_of_huge_page(struct run *run)
{
    size_t huge = regions.huge_page_size;
    size_t size = gap_to_alignment(run_end(run), huge);
    bool is_whole = size > 0 && run->size + size >= huge && run->after &&
                    run->after->state == RUN_CLEAN && run->after->size >= size;
    /* A big block does not spill into the last one of its region for the sake of a few pages. */
    bool is_wasted =
        is_whole && run->size > huge && size > huge / 4 * 3 && run->after->size == size;
    if (!is_whole || is_wasted || run->shard->handed_out + run->size < SHARES_HUGE_PAGES_FROM ||
        !runs_have_descriptors(run->shard) || !bounds_lease_more(run->shard, size))
        return NULL;
    return runs_cut(run->after, run_end(run), size, &(struct prior_state){0});
}

/* Free pages must not keep the advice. So a huge page that the run only shares is faulted in at
 * once, and the rest of it is then dirty. */
static void put_on_huge_pages(struct run *run, struct prior_state *prior)
{
    struct shard *shard = run->shard;
    size_t huge = regions.huge_page_size;
    struct run *rest = take_rest_of_huge_page(run);
    if (!rest && run->size < huge)
        return;
    shard_unlock(shard);
    /* The kernel puts no huge page where it has a page table, and frees a table only in a purge of
     * all its pages. */
    size_t first = prior->size + gap_to_alignment(run->start + prior->size, huge);
    size_t end = run->size + (rest ? rest->size : 0);
    if (PEEK(run->region->was_purged) && first + huge <= end)
        os_purge(run->start + first, end - first);
    if (rest) {
        region_advise(run->region, run_end(rest) - huge, huge);
        *(volatile char *)rest->start = 0;
        region_withdraw_advice(run->region, run_end(rest) - huge, huge);
    }
    pages_advise(run);
    shard_lock(shard);
    if (rest) {
        shard->unchecked_growth += rest->size;
        runs_give_dirty(rest, os_milliseconds());
        prior->clean = 0;
    }
}

/* ---- Growing ---- */

static enum region_use use_for(const struct shard *shard, const struct run_request *request,
                               bool is_growing, bool wants_huge)
{
    if (shard->index == HUGE_SHARD)
        return REGION_ON_HUGE_PAGES;
    if (is_growing && request->leads_region && region_may_be_mapped())
        return REGION_TO_REMAP;
    if (wants_huge)
        return REGION_FOR_HUGE_PAGES;
    return request->leads_region ? REGION_FOR_GIANT : REGION_ORDINARY;
}

/* Drops the lock meanwhile. */
static bool add_region(struct shard *shard, const struct run_request *request, enum region_use use)
{
    size_t needed = request->size + request->room + excess_over(request->align, GRANULE);
    size_t expected = use == REGION_FOR_HUGE_PAGES && !request->is_dense
                          ? shard->fills[request->is_zeroed].credit
                          : 0;
    size_t share = policy_region_size(shard->held, expected, regions.address_limit);
    if (use >= REGION_FOR_HUGE_PAGES)
        share = max_size(share, (use == REGION_ON_HUGE_PAGES ? 4 : 1) * regions.huge_page_size);
    size_t size = request->leads_region ? needed : max_size(share / needed, 1) * needed;

    /* The empty regions were of no use to this request. */
    struct purge_order order = {.wanted = size, .effort = EFFORT_MAX, .unused_before = UINT64_MAX};
    purge_empty_regions(shard, &order);
    shard_unlock(shard);
    struct region region;
    bool is_obtained =
        region_obtain(&region, size, use) || (size > needed && region_obtain(&region, needed, use));
    shard_lock(shard);
    if (!is_obtained)
        return false;
    struct region *record =
        runs_have_descriptors(shard) ? metadata_allocate(&shard->records, sizeof *record) : NULL;
    if (!record) {
        shard_unlock(shard);
        region_release(&region);
        shard_lock(shard);
        return false;
    }
    *record = region;
    char *start = region_start(record, use);
    runs_add_region(shard, record, start, (size_t)(region_end(record) - start));
    return true;
}

/* On failure the borrower's lock is held again. */
static struct run *borrow(struct shard *borrower, const struct run_request *request,
                          struct prior_state *prior)
{
    struct shard *lender = bounds_lender(borrower, request->size);
    if (!lender)
        return NULL;
    shard_unlock(borrower);
    if (shard_lock(lender)) {
        struct run *run = runs_take_dirty(lender, request, prior);
        if (run)
            return run;
        shard_unlock(lender);
    }
    shard_lock(borrower);
    return NULL;
}

struct run *pages_take_with_faults(struct shard *shard, struct run_request request,
                                   struct prior_state *prior)
{
    /* A growing block prefers dirty pages with no room behind them to clean ones with room. */
    size_t room = request.room;
    request.room = 0;
    struct run *run = room > 0 ? runs_take_dirty(shard, &request, prior) : NULL;
    if (run || (run = borrow(shard, &request, prior)))
        return run;
    request.leads_region |= room > 0 && request.size >= REMAPS_FROM &&
                            request.align <= os_page_size() && region_may_be_mapped() &&
                            shard->index != HUGE_SHARD;
    request.room = request.leads_region ? 0 : room;

    bool wants_huge = wants_huge_pages(shard, &request);
    if (!request.is_span)
        run = runs_take_mixed(shard, &request, prior);
    if (!run)
        run = runs_take_clean(shard, &request, prior);
    if (!run && add_region(shard, &request, use_for(shard, &request, room > 0, wants_huge)))
        run = runs_take_clean(shard, &request, prior);
    /* When no region can be had, any place will do. */
    request.leads_region = false;
    request.room = 0;
    if (!run && !(run = runs_take_dirty(shard, &request, prior)) &&
        !(run = runs_take_clean(shard, &request, prior))) {
        shard_unlock(shard);
        return NULL;
    }
    pages_note_clean(run, run->size, prior);
    if (wants_huge && prior->clean > 0) {
        /* No other block may start in its granule while the lock is dropped. */
        POKE(run->block, NULL);
        page_map_set_run(run->start, run);
        put_on_huge_pages(run, prior);
    }
    return run;
}
