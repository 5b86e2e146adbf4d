#include "heap/pages/shard.h"

struct shard *_Atomic shards[HUGE_SHARD + 1];
atomic_uint shards_end;
THREAD_LOCAL uint64_t thread_born_at;

struct shard *shard_create_and_lock(unsigned index)
{
    unsigned end = shards_end;
    while (end <= index && !atomic_compare_exchange_weak(&shards_end, &end, index + 1)) {
    }
    for (;;) {
        struct shard *shard = shards[index];
        if (shard && shard_lock(shard))
            return shard;
        if (shard)
            continue; /* a fork has just abandoned it */
        /* If two threads make one at once, one stays unused. */
        struct shard *fresh = metadata_reserve(sizeof *fresh);
        if (!fresh)
            return NULL;
        fresh->index = (uint8_t)index;
        fresh->active_at = os_milliseconds();
        atomic_compare_exchange_strong(&shards[index], &shard, fresh);
    }
}

#define SHARDS_TERM(which)                                                                         \
    .root = shards, .gauge = (which), .walk = WALK_POINTERS, .rows = 1, .columns = COUNT_OF(shards)

const struct gauge_term shard_out_term = {SHARDS_TERM(GAUGE_OUT),
                                          .fields = {GAUGE_FIELD(struct shard, handed_out, 0, 1)}};
const struct gauge_term shard_kept_term = {
    SHARDS_TERM(GAUGE_IDLE), .fields = {GAUGE_FIELD(struct shard, resident, 0, 1),
                                        GAUGE_FIELD(struct shard, handed_out, 0, -1)}};

void shard_after_fork_in_child(void)
{
    FOR_EACH_SHARD(shard)
    {
        shard->caches = (struct list){0};
        if (lock_abandon_if_held(&shard->lock))
            shards[shard->index] = NULL;
    }
}
