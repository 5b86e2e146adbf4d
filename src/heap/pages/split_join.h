/* Splitting a run in two, and joining two neighbours. These touch no list of runs. The caller holds
 * the shard's lock. */
#pragma once

#include "heap/pages/shard.h"

enum { DESCRIPTORS_PER_CALL = 4 };

bool runs_add_descriptors(struct shard *shard);

/* Call it before splitting any run, so that no split can fail. False if memory ran out. */
ALWAYS_INLINE bool runs_have_descriptors(struct shard *shard)
{
    return LIKELY(shard->spare_run_count >= DESCRIPTORS_PER_CALL) || runs_add_descriptors(shard);
}

ALWAYS_INLINE void run_recycle(struct run *run)
{
    struct shard *shard = run->shard;
    ASSERT(!run->is_aging);
    run->link.next = shard->spare_runs;
    shard->spare_runs = &run->link;
    shard->spare_run_count++;
}

/* A taken run between these two, either of which may be NULL. */
ALWAYS_INLINE struct run *run_create(struct shard *shard, struct region *region, char *start,
                                     size_t size, struct run *before, struct run *after)
{
    ASSERT(shard->spare_run_count > 0);
    struct run *run = (struct run *)shard->spare_runs;
    shard->spare_runs = run->link.next;
    shard->spare_run_count--;
    run->region = region;
    run->start = start;
    run->size = size;
    run->state = RUN_TAKEN;
    run->before = before;
    run->after = after;
    if (before)
        before->after = run;
    if (after)
        after->before = run;
    return run;
}

/* These return the part of this size, which is a taken run. */
ALWAYS_INLINE struct run *run_split_front(struct run *run, size_t size)
{
    ASSERT(size > 0 && size < run->size);
    run->start += size;
    run->size -= size;
    return run_create(run->shard, run->region, run->start - size, size, run->before, run);
}

ALWAYS_INLINE struct run *run_split_back(struct run *run, size_t size)
{
    ASSERT(size > 0 && size < run->size);
    run->size -= size;
    return run_create(run->shard, run->region, run_end(run), size, run, run->after);
}

ALWAYS_INLINE void run_absorb(struct run *run, struct run *neighbour)
{
    if (neighbour == run->before) {
        ASSERT(run_end(neighbour) == run->start);
        run->start = neighbour->start;
        run->before = neighbour->before;
        if (run->before)
            run->before->after = run;
    } else {
        ASSERT(neighbour == run->after && run_end(run) == neighbour->start);
        run->after = neighbour->after;
        if (run->after)
            run->after->before = run;
    }
    run->size += neighbour->size;
    run_recycle(neighbour);
}
