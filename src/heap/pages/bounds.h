/* Holds the heap to rules 1 and 2 of the contract, at the end of each call that took a shard's
 * lock.
 */
#pragma once

#include "heap/pages/purge.h"

ALWAYS_INLINE bool bounds_growth_is_due(const struct shard *shard)
{
    return (uint64_t)shard->unchecked_growth * LOAD_RELAXED(shards_end) >= UNCHECKED_GROWTH_MAX;
}

void bounds_enforce_and_unlock(struct shard *shard, size_t own_size);

/* Drops the lock, and purges if the call has left too much. `own_size` is what it took or freed. */
ALWAYS_INLINE void bounds_unlock(struct shard *shard, size_t own_size)
{
    if (UNLIKELY(shard->dirty > shard->lease) || UNLIKELY(bounds_growth_is_due(shard)))
        bounds_enforce_and_unlock(shard, own_size);
    else
        shard_unlock(shard);
}

/* With the lock held: lets so much more be dirty in the shard, if that needs no purge. */
bool bounds_lease_more(struct shard *shard, size_t more);

/* For a shard that is only reusing its pages. Meanwhile live may have fallen, and with it what may
 * be dirty, or other shards may have grown. */
void bounds_recheck(struct shard *shard);

/* The shard whose dirty pages would be purged to pay for so many clean ones, or NULL. It is cheaper
 * to use them. */
struct shard *bounds_lender(const struct shard *borrower, size_t size);
