/* What one thread can do with another's cache, while its owner may be running. */
#pragma once

#include "heap/pages/purge.h"
#include "heap/small/cache.h"

/* Gives blocks of any class back to their shards. It overwrites the array. */
void give_blocks(unsigned size_class, void **blocks, size_t count, uint64_t unused_since);

/* With the shard's lock held. A shard lists the open caches that hold anything. */
void cache_join_shard(struct shard *shard, struct cache *cache);
void cache_close(struct shard *shard, struct cache *cache, enum cache_state state);

/* Gives back the blocks of a fenced cache. */
void cache_drain(struct cache *cache, uint64_t unused_since);

/* Takes back the blocks and grants of the shard's caches whose threads have not looked at the clock
 * since `idle_before`. The caller holds no lock. */
void reclaim_from_sleepers(struct shard *shard, uint64_t idle_before, struct purge_order *order);

bool cache_holds(struct cache *cache, unsigned size_class, const void *block);
size_t cache_bytes(struct cache *cache);
