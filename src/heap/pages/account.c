#include "heap/pages/account.h"

struct account account;

struct totals account_totals(void)
{
    struct totals totals = {
        .history = {
            .cached = LOAD_RELAXED(account.cached),
            .peak = max_size(LOAD_RELAXED(account.peak), LOAD_RELAXED(account.most_pinned)),
            .needed_again = LOAD_RELAXED(account.needed_again),
            .floor = LOAD_RELAXED(account.floor),
            .ceiling = LOAD_RELAXED(account.ceiling),
            .processors = account.processors,
        }};
    FOR_EACH_SHARD(shard)
    {
        totals.handed_out += PEEK(shard->handed_out);
        totals.resident += PEEK(shard->resident);
        totals.history.in_holes += PEEK(shard->in_holes);
    }
    totals.history.live = excess_over(totals.handed_out, totals.history.cached);
    return totals;
}

bool account_note_growth(struct shard *shard, struct totals *totals)
{
    struct history *history = &totals->history;
    size_t peak = LOAD_RELAXED(account.peak);
    size_t needed_again =
        excess_over(shard->unchecked_growth, excess_over(shard->resident, shard->most_resident));
    POKE(shard->last_growth, shard->unchecked_growth);
    shard->unchecked_growth = 0;
    shard->most_resident = max_size(shard->most_resident, shard->resident);
    /* More would earn nothing, and threads would keep writing to it. */
    if (needed_again > 0 && history->needed_again < max_size(peak, REST))
        STORE_RELAXED(account.needed_again, history->needed_again += needed_again);
    if (!LOAD_RELAXED(account.has_grown) && policy_may_advise(history, totals->resident))
        STORE_RELAXED(account.has_grown, true);
    if (history->live <= peak)
        return false;
    STORE_RELAXED(account.peak, history->live);
    history->peak = max_size(history->peak, history->live);
    return true;
}

void account_note_cache_misses(size_t size)
{
    /* This much earns all of REST, and a cache needs no more. */
    if (LOAD_RELAXED(account.needed_again) < REST / 8)
        ADD_RELAXED(account.needed_again, size);
}

void account_set_lease(struct shard *shard, size_t wanted, size_t dirty_max)
{
    size_t leased = LOAD_RELAXED(account.leased);
    size_t lease = 0;
    do {
        lease = min_size(wanted, excess_over(dirty_max, leased - shard->lease));
    } while (lease != shard->lease && !atomic_compare_exchange_weak(&account.leased, &leased,
                                                                    leased - shard->lease + lease));
    POKE(shard->lease, lease);
}

size_t account_set_grant(size_t held, size_t wanted)
{
    if (wanted > held) {
        struct totals totals = account_totals();
        wanted = max_size(held, min_size(wanted, policy_grant_max(&totals.history, held)));
    }
    if (wanted != held)
        ADD_RELAXED(account.cached, wanted - held);
    return wanted;
}

void account_after_fork_in_child(void)
{
    size_t leased = 0;
    FOR_EACH_SHARD(shard)
    leased += shard->lease;
    STORE_RELAXED(account.leased, leased);
    STORE_RELAXED(account.cached, 0);
}
