/* Threads are dealt out to shards. A shard has regions, runs and spans of its own under one lock,
 * so threads of different shards write to nothing in common. A block goes back to the shard that it
 * came from. */
#pragma once

#include "base/gauges.h"
#include "base/lock.h"
#include "base/os.h"
#include "heap/pages/metadata.h"
#include "heap/pages/run.h"
#include "heap/pages/size_class.h"
#include "heap/policy.h"

#define SHARDS_MAX 64
/* One more serves the blocks that the user wants on huge pages. All its regions have the advice. */
#define HUGE_SHARD SHARDS_MAX

#define RUN_LISTS 64

/* Other threads read the amounts without the lock. */
struct shard {
    CACHE_ALIGNED struct lock lock;
    uint8_t index;
    size_t handed_out; /* blocks that are live, or in a thread's cache */
    size_t resident;   /* all but clean runs, and the clean pages of spans */
    size_t dirty;      /* in free runs */
    size_t in_holes;   /* dirty free blocks in spans of big blocks */
    size_t lease;      /* how much may be dirty; see account.h */
    size_t unchecked_growth;
    /* The large block that was freed last. Its run is *parked* until any other is wanted: it counts
     * as dirty, but stays as it is, because the next block is often just like it. */
    char *last_freed;
    struct run *parked;
    uint64_t active_at; /* when one of its threads last looked at the clock */

    /* Dirty runs, and spans that may have free dirty pages. The longest unused comes first. */
    struct list dirty_list;
    struct link *past_spans; /* in that list: no free run comes before it */
    struct list empty_regions;
    struct link *spare_runs;
    size_t spare_run_count;

    size_t most_resident;
    size_t last_growth; /* between the last two checks */
    size_t held;        /* in its regions */
    uint64_t over_lease_at;
    size_t blocks_staggered;
    /* Zeroed blocks are often sparse tables, so they are judged apart from the others. */
    struct fill_record {
        size_t credit;
        size_t most_credit;
        size_t tolerance;
        unsigned frees_since_filled_one;
    } fills[2];

    struct list caches; /* those of its threads that have bins */
    char *fence_page;
    struct metadata records;

    /* Clean and dirty free runs, by size. */
    struct free_runs {
        uint64_t occupied;            /* a bit for each list that is not empty */
        struct link heads[RUN_LISTS]; /* only their `next` is used */
    } free[RUN_DIRTY + 1];

    struct central {
        struct list spans; /* those that have a free block */
        size_t handed_out;
        unsigned substitutes; /* since a block last came back: see SUBSTITUTES_MAX */
    } centrals[CLASS_END];
};

/* Each is made on first use, and never freed. */
extern HIDDEN struct shard *_Atomic shards[HUGE_SHARD + 1];
extern HIDDEN atomic_uint shards_end;

#define FOR_EACH_SHARD(name)                                                                       \
    for (unsigned name##_index = 0; name##_index < LOAD_RELAXED(shards_end); name##_index++)       \
        for (struct shard * (name) = shards[name##_index]; name; (name) = NULL)

/* For an amount that is written under the lock and read without it. The change may be negative. */
#define ADJUST(amount, change) POKE(amount, (amount) + (change))

/* False if a fork has abandoned the shard. Like glibc, it uses no atomic update with one thread. */
ALWAYS_INLINE bool shard_lock(struct shard *shard)
{
    if (!os_is_single_threaded() || UNLIKELY(lock_is_held(&shard->lock)))
        return lock_acquire(&shard->lock);
    STORE_RELAXED(shard->lock.state, LOCK_HELD);
    COMPILER_FENCE();
    return true;
}

ALWAYS_INLINE void shard_unlock(struct shard *shard)
{
    if (os_is_single_threaded())
        atomic_store_explicit(&shard->lock.state, LOCK_FREE, memory_order_release);
    else
        lock_release(&shard->lock);
}

struct shard *shard_create_and_lock(unsigned index);

/* NULL if memory ran out. */
ALWAYS_INLINE struct shard *shard_lock_at(unsigned index)
{
    struct shard *shard = shards[index];
    return LIKELY(shard) && LIKELY(shard_lock(shard)) ? shard : shard_create_and_lock(index);
}

static inline bool shard_is_idle(const struct shard *shard, uint64_t now)
{
    return PEEK(shard->active_at) + COLD_MS <= now;
}

/* When this thread first needed a shard. It is 0 for the main thread, and UINT64_MAX once a thread
 * is ending. */
extern HIDDEN THREAD_LOCAL uint64_t thread_born_at;

static inline bool thread_is_younger_than(uint64_t milliseconds)
{
    return thread_born_at > 0 && thread_born_at > os_milliseconds() - milliseconds;
}

extern HIDDEN const struct gauge_term shard_out_term;
extern HIDDEN const struct gauge_term shard_kept_term;

/* For a child of a process with threads. It abandons the shards that they were changing. */
void shard_after_fork_in_child(void);
