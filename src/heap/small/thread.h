/* The life of each thread's cache: creation, thread exit and fork. */
#pragma once

#include "base/gauges.h"
#include "heap/small/cache.h"

/* Never NULL: a thread without a cache points at `no_cache`, which has no bins. */
extern HIDDEN THREAD_LOCAL struct cache *thread_cache;
extern HIDDEN struct cache no_cache;

/* A thread that ends calls the function, once it has given up its cache. */
void thread_start(void (*call_after_exit)(void));

/* New threads are dealt out to this many shards. */
void thread_set_shard_count(size_t count);

struct cache *thread_create_cache(void);

/* Makes this thread's cache if need be. NULL if it cannot have one. */
static inline struct cache *thread_own_cache(void)
{
    return LIKELY(thread_cache != &no_cache) ? thread_cache : thread_create_cache();
}

/* The index of this thread's shard, plus one. It is 0 until the thread needs a shard. */
extern HIDDEN THREAD_LOCAL unsigned thread_shard_plus_one;
unsigned thread_choose_shard(void);

/* A thread that uses only large blocks needs no cache. */
static inline unsigned thread_shard(void)
{
    return LIKELY(thread_shard_plus_one != 0) ? thread_shard_plus_one - 1 : thread_choose_shard();
}

bool thread_any_cache_holds(unsigned size_class, const void *block);
size_t thread_bytes_cached(void);
extern HIDDEN const struct gauge_term thread_cached_term;

void thread_after_fork_in_child(bool had_threads);
