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
        POKE(shard->over_lease_at, os_milliseconds());
        order->wanted = shard->dirty - shard->lease + min_size(margin, shard->lease / 2);
        purge_dirty(shard, order);
    }
}

/* An idle shard gives up all of its lease, and a busy one what is above its fair share. */
static void take_from_others(struct shard *own, size_t wanted, size_t fair, size_t dirty_max,
                             struct purge_order *order)
{
    uint64_t now = os_milliseconds();
    FOR_EACH_SHARD(shard)
    {
        size_t left = shard_is_idle(shard, now) ? 0 : fair;
        size_t others = excess_over(LOAD_RELAXED(account.leased), PEEK(own->lease));
        size_t missing = excess_over(others + (left ? min_size(wanted, fair) : wanted), dirty_max);
        if (shard == own || missing == 0 || PEEK(shard->lease) <= left || !shard_lock(shard))
            continue;
        size_t lease = max_size(excess_over(shard->lease, missing), left);
        account_set_lease(shard, min_size(lease, shard->lease), SIZE_MAX);
        purge_down_to_lease(shard, 0, order);
        shard_unlock(shard);
    }
}

/* With the lock held, which it may drop meanwhile. */
static void keep_rest(struct shard *shard, const struct history *history, size_t own_size)
{
    uint64_t now = os_milliseconds();
    size_t busy = 1;
    size_t in_busy_ones = 0;
    FOR_EACH_SHARD(other)
    {
        size_t lease = other == shard || shard_is_idle(other, now) ? 0 : PEEK(other->lease);
        busy += lease > 0;
        in_busy_ones += lease;
    }
    size_t dirty_max = policy_dirty_max(history);
    size_t shared = policy_shared_part(dirty_max, in_busy_ones);
    size_t margin = policy_margin(dirty_max / busy);
    size_t wanted =
        min_size(shard->dirty + margin, max_size(shared / busy, excess_over(shared, in_busy_ones)));
    struct purge_order order = order_for(2 * own_size);
    if (LOAD_RELAXED(account.leased) - shard->lease + wanted > dirty_max) {
        shard_unlock(shard);
        take_from_others(shard, wanted, shared / busy, dirty_max, &order);
        shard_lock(shard);
    }
    account_set_lease(shard, wanted, dirty_max);
    purge_down_to_lease(shard, margin, &order);
    /* A lease above REST stands only while much is live, so the next big free must check again. */
    if (shard->lease > max_size(shard->dirty + margin, REST))
        account_set_lease(shard, shard->dirty + margin, dirty_max);
}

bool bounds_lease_more(struct shard *shard, size_t more)
{
    if (shard->dirty + more > shard->lease) {
        struct totals totals = account_totals();
        account_set_lease(shard, shard->dirty + more, policy_dirty_max(&totals.history));
    }
    return shard->dirty + more <= shard->lease;
}

/* ---- Rule 1 ---- */

static size_t above_slack(const struct totals *totals, size_t slack)
{
    const struct history *history = &totals->history;
    return excess_over(excess_over(totals->resident, history->peak + slack), history->floor);
}

static size_t above_slack_at_peak(const struct totals *totals)
{
    size_t slack = policy_slack_at_peak(&totals->history) + totals->history.cached;
    return above_slack(totals, min_size(slack, policy_slack_max(&totals->history)));
}

static size_t above_slack_for_own_pages(const struct totals *totals, const struct shard *own)
{
    size_t in_others = excess_over(totals->resident, PEEK(own->resident));
    size_t growth = min_size(PEEK(own->last_growth), REST / 4) * LOAD_RELAXED(shards_end);
    return above_slack(totals, policy_slack_for_own_pages(&totals->history, in_others, growth));
}

/* Returns how much it purged. */
static size_t purge_in(struct shard *shard, size_t wanted, struct purge_order *order,
                       struct totals *totals)
{
    order->wanted = wanted;
    if (order_is_open(order) && shard_lock(shard)) {
        purge_dirty(shard, order);
        shard_unlock(shard);
    }
    totals->resident = excess_over(totals->resident, wanted - order->wanted);
    return wanted - order->wanted;
}

static void keep_peak(struct shard *own, struct totals *totals, size_t growth, bool is_new_peak)
{
    size_t owed = min_size(above_slack_at_peak(totals), growth);
    if (owed == 0 && above_slack_for_own_pages(totals, own) == 0)
        return;
    uint64_t now = os_milliseconds();
    struct purge_order cold = order_for(growth);
    cold.takes_spans = true;
    cold.unused_before = now > COLD_MS ? now - COLD_MS : 0;
    FOR_EACH_SHARD(shard)
    {
        if (shard == own || shard_is_idle(shard, now))
            owed -= purge_in(shard, owed, &cold, totals);
    }

    struct purge_order warm = order_for(growth);
    warm.effort = cold.effort;
    size_t spare = excess_over(PEEK(own->dirty), policy_slack_at_peak(&totals->history));
    owed = is_new_peak ? min_size(owed, spare) : 0;
    purge_in(own, max_size(owed, above_slack_for_own_pages(totals, own)), &warm, totals);

    warm.takes_spans = true;
    owed = above_slack(totals, policy_slack_max(&totals->history));
    FOR_EACH_SHARD(shard)
    owed -= purge_in(shard, owed, &warm, totals);
    if (owed > 0 && warm.effort > 0)
        STORE_RELAXED(account.most_pinned, totals->resident);
}

/* Threads that take turns leave their memory behind, in a shard that is mostly free or for a thread
 * that has just started. Other busy shards are left alone. */
struct shard *bounds_lender(const struct shard *borrower, size_t size)
{
    if (LOAD_RELAXED(account.leased) - borrower->lease < size || borrower->index == HUGE_SHARD)
        return NULL;
    struct totals totals = account_totals();
    totals.resident += size;
    if (above_slack_for_own_pages(&totals, borrower) == 0)
        return NULL;
    bool is_new = thread_is_younger_than(PAUSE_MS);
    struct shard *lender = NULL;
    size_t most = size - 1;
    FOR_EACH_SHARD(shard)
    {
        size_t dirty = PEEK(shard->dirty);
        if (shard != borrower && shard->index != HUGE_SHARD && dirty > most &&
            (is_new || dirty / 4 > PEEK(shard->handed_out))) {
            lender = shard;
            most = dirty;
        }
    }
    return lender;
}

/* ---- Both ---- */

void bounds_recheck(struct shard *shard)
{
    struct totals totals = account_totals();
    struct purge_order order = order_for(0);
    purge_in(shard, above_slack_for_own_pages(&totals, shard), &order, &totals);
    if (LOAD_RELAXED(account.leased) > policy_dirty_max(&totals.history) && shard_lock(shard)) {
        keep_rest(shard, &totals.history, 0);
        shard_unlock(shard);
    }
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
