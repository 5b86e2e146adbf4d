/* What the shards have in common: the history that the policy reads, the shards' leases on dirty
 * memory, and the caches' grants. Reusing memory writes none of it. */
#pragma once

#include "heap/pages/shard.h"

/* Threads update the peaks without a lock, because a lost update only makes the heap keep less. */
extern HIDDEN struct account {
    CACHE_ALIGNED atomic_size_t leased; /* the sum of the shards' leases */
    atomic_size_t cached;
    atomic_size_t needed_again;
    atomic_size_t peak;
    /* The most that was resident when nothing was left to purge. Live blocks pinned all of it. */
    atomic_size_t most_pinned;
    CACHE_ALIGNED atomic_size_t floor;
    atomic_size_t ceiling;
    size_t processors;
    atomic_bool has_grown; /* see policy_may_advise */
    atomic_bool may_decay; /* something may be waiting for the clock */
} account;

struct totals {
    struct history history;
    size_t handed_out;
    size_t resident;
};

/* Adds up the shards, which other threads may be changing. */
struct totals account_totals(void);

/* With the shard's lock held: takes in its unchecked growth. True if live is at a new peak. */
bool account_note_growth(struct shard *shard, struct totals *totals);

/* A cache gave up so much for lack of room, and the thread has needed it again. */
void account_note_cache_misses(size_t size);

static inline bool account_may_advise(void)
{
    return LOAD_RELAXED(account.has_grown) || !os_is_single_threaded();
}

/* With the shard's lock held: brings its lease as near to `wanted` as the others' leases allow. */
void account_set_lease(struct shard *shard, size_t wanted, size_t dirty_max);

/* Exchanges a cache's grant for one of up to `wanted`, and returns that. */
size_t account_set_grant(size_t held, size_t wanted);

/* For a child of a process with threads, which has lost some shards and all grants. */
void account_after_fork_in_child(void);
