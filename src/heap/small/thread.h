/* The life of each thread's cache: creation, upkeep, thread exit and fork. */
#pragma once

#include "base/gauges.h"
#include "heap/small/cache.h"

/* What is kept for reuse goes back after one to two such periods without use. */
#define DECAY_PERIOD_MS 1000U

/* Never NULL: a thread without a cache points at one that has no bins. */
extern HIDDEN THREAD_LOCAL struct cache *thread_cache;

void thread_start(void);

/* New threads are dealt out to this many shards. */
void thread_set_shard_count(size_t count);
/* No shard from this one on has been used. */
unsigned thread_shards_end(void);

/* Makes this thread's cache if need be. NULL if it cannot have one. */
struct cache *thread_own_cache(void);
unsigned thread_shard(void);

/* Sweeps this thread's cache if that is due. True if its shard has grown by much since last time.
 */
bool thread_upkeep(uint32_t now);

/* Makes this thread's next free take the slow path. */
void thread_request_upkeep(void);

/* Empties the caches of threads that have ended. */
void thread_empty_spare_caches(void);

enum reclaim_scope {
    RECLAIM_SOME_SLEEPERS, /* a few, enough to cover recent growth */
    RECLAIM_ALL_SLEEPERS,
    RECLAIM_EVERYONE,
};

/* Takes back the blocks in other threads' caches. A sleeper has had no upkeep since the last look.
 */
void thread_reclaim(enum reclaim_scope scope);

bool thread_any_cache_holds(unsigned size_class, const void *block);
size_t thread_bytes_cached(void);
extern HIDDEN const struct gauge_term thread_cached_term;

void thread_after_fork_in_child(bool had_threads);
