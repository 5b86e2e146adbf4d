#include "heap/pages/bounds.h"

#include "heap/pages/account.h"

static struct purge_order order_for(size_t own_size)
{
    return (struct purge_order){.effort = EFFORT_MAX + min_size(own_size, SIZE_MAX / 2),
                                .unused_before = UINT64_MAX,
                                .may_advise = account_may_advise()};
}

/* ---- Rule 2 ---- */

static void purge_down_to_lease(struct shard *shard, size_t margin, struct purge_order *order)
{
    if (shard->dirty > shard->lease) {
        shard->over_lease_at = os_milliseconds();
        order->wanted = shard->dirty - shard->lease + min_size(margin, shard->lease / 2);
        purge_dirty(shard, order);
    }
}

/* An idle shard gives up all of its lease, and a busy one what is above an equal share. So busy
 * shards soon stop touching each other. */
static void take_from_others(struct shard *own, size_t dirty_max, struct purge_order *order)
{
    uint64_t now = os_milliseconds();
    size_t busy = 1;
    FOR_EACH_SHARD(shard)
    busy += shard != own && PEEK(shard->lease) > 0 && !shard_is_idle(shard, now);
    size_t share = dirty_max / busy;
    FOR_EACH_SHARD(shard)
    {
        bool is_idle = shard_is_idle(shard, now);
        size_t wanted = is_idle ? PEEK(own->dirty) : min_size(PEEK(own->dirty), share);
        size_t others = excess_over(LOAD_RELAXED(account.leased), PEEK(own->lease));
        size_t missing = excess_over(others + wanted, dirty_max);
        size_t margin = policy_margin(share);
        size_t left = is_idle ? 0 : share;
        if (shard == own || missing == 0 || PEEK(shard->lease) <= left + (is_idle ? 0 : margin) ||
            !shard_lock(shard))
            continue;
        size_t lease = max_size(excess_over(shard->lease, missing + margin), left);
        account_set_lease(shard, min_size(lease, shard->lease), SIZE_MAX);
        purge_down_to_lease(shard, 0, order);
        shard_unlock(shard);
    }
}

/* With the lock held, which it may drop meanwhile. */
static void keep_rest(struct shard *shard, const struct history *history, size_t own_size)
{
    size_t dirty_max = account_dirty_max(history);
    size_t margin = policy_margin(dirty_max);
    account_set_lease(shard, shard->dirty + margin, dirty_max);
    if (shard->dirty <= shard->lease && LOAD_RELAXED(account.leased) <= dirty_max)
        return;
    struct purge_order order = order_for(2 * own_size);
    if (LOAD_RELAXED(account.leased) > shard->lease) {
        shard_unlock(shard);
        take_from_others(shard, dirty_max, &order);
        shard_lock(shard);
        account_set_lease(shard, shard->dirty + margin, dirty_max);
    }
    purge_down_to_lease(shard, margin, &order);
}

bool bounds_lease_more(struct shard *shard, size_t more)
{
    if (shard->dirty + more > shard->lease) {
        struct totals totals = account_totals();
        account_set_lease(shard, shard->dirty + more, account_dirty_max(&totals.history));
    }
    return shard->dirty + more <= shard->lease;
}

void bounds_recheck_rest(struct shard *shard)
{
    struct totals totals = account_totals();
    if (LOAD_RELAXED(account.leased) > account_dirty_max(&totals.history) && shard_lock(shard)) {
        keep_rest(shard, &totals.history, 0);
        shard_unlock(shard);
    }
}

/* ---- Rule 1 ---- */

static size_t resident_above(const struct totals *totals, size_t bound)
{
    bound = min_size(bound, policy_contract_bound(&totals->history));
    return excess_over(excess_over(totals->resident, bound), totals->history.floor);
}

/* Returns how much it purged. */
static size_t purge_in(struct shard *shard, size_t wanted, struct purge_order *order)
{
    order->wanted = wanted;
    if (order_is_open(order) && shard_lock(shard)) {
        purge_dirty(shard, order);
        shard_unlock(shard);
    }
    return wanted - order->wanted;
}

static void keep_peak(struct shard *own, struct totals *totals, size_t growth, bool is_new_peak)
{
    const struct history *history = &totals->history;
    size_t tight = policy_tight_bound(history);
    size_t owed = min_size(resident_above(totals, tight), growth);
    if (owed == 0)
        return;
    uint64_t now = os_milliseconds();
    struct purge_order order = order_for(growth);
    size_t purged = 0;

    order.takes_spans = true;
    order.unused_before = now > COLD_MS ? now - COLD_MS : 0;
    FOR_EACH_SHARD(shard)
    {
        if (shard == own || shard_is_idle(shard, now))
            purged += purge_in(shard, owed - purged, &order);
    }

    order.takes_spans = false;
    order.unused_before = UINT64_MAX;
    size_t slack = tight - history->peak - history->cached;
    owed = is_new_peak ? min_size(owed - purged, excess_over(PEEK(own->dirty), slack)) : 0;
    totals->resident = excess_over(totals->resident, purged);
    owed = max_size(owed, resident_above(totals, policy_loose_bound(history)));
    totals->resident = excess_over(totals->resident, purge_in(own, owed, &order));

    order.takes_spans = true;
    owed = resident_above(totals, policy_contract_bound(history));
    FOR_EACH_SHARD(shard)
    owed -= purge_in(shard, owed, &order);
    if (owed > 0 && order.effort > 0)
        STORE_RELAXED(account.most_pinned, account_totals().resident);
}

struct shard *bounds_lender(const struct shard *borrower, size_t size)
{
    if (LOAD_RELAXED(account.leased) - borrower->lease < size || borrower->index == HUGE_SHARD)
        return NULL;
    struct totals totals = account_totals();
    totals.resident += size;
    totals.history.peak = max_size(totals.history.peak, totals.history.live + size);
    if (resident_above(&totals, policy_tight_bound(&totals.history)) == 0)
        return NULL;
    bool takes_from_busy = resident_above(&totals, policy_contract_bound(&totals.history)) > 0;
    uint64_t now = os_milliseconds();
    struct shard *lender = NULL;
    size_t most = size - 1;
    FOR_EACH_SHARD(shard)
    {
        if (shard != borrower && shard->index != HUGE_SHARD && PEEK(shard->dirty) > most &&
            (takes_from_busy || shard_is_idle(shard, now))) {
            lender = shard;
            most = PEEK(shard->dirty);
        }
    }
    return lender;
}

void bounds_enforce_and_unlock(struct shard *shard, size_t own_size)
{
    size_t growth = shard->unchecked_growth;
    bool has_grown = bounds_growth_is_due(shard);
    struct totals totals = account_totals();
    bool is_new_peak = has_grown && account_note_growth(shard, &totals);
    if (shard->dirty > shard->lease)
        keep_rest(shard, &totals.history, own_size);
    shard_unlock(shard);
    if (has_grown)
        keep_peak(shard, &totals, growth, is_new_peak);
}
