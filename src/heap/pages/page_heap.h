/* The one allocator of pages, for spans and large blocks alike. It takes dirty pages if it can,
 * then clean ones, and last a new region. */
#pragma once

#include "heap/pages/bounds.h"
#include "heap/pages/fills.h"
#include "heap/pages/free_runs.h"

struct run *pages_take_with_faults(struct shard *shard, struct run_request request,
                                   struct prior_state *prior);

/* Call it with the shard's lock held. The run may come from another shard, and its own is then the
 * one that is locked. If memory ran out, it returns NULL and holds no lock.
 *
 * No block may start in the granule where the run does, so enter it in the page map before the lock
 * is dropped. */
ALWAYS_INLINE struct run *pages_take(struct shard *shard, const struct run_request *request,
                                     struct prior_state *prior)
{
    *prior = (struct prior_state){0};
    struct run *run = runs_take_dirty(shard, request, prior);
    return LIKELY(run) ? run : pages_take_with_faults(shard, *request, prior);
}

/* With the lock held, for a run that has just gained `size` bytes. */
static inline void pages_note_clean(struct run *run, size_t size, const struct prior_state *prior)
{
    run->shard->unchecked_growth += prior->clean;
    run->flags |= prior->clean > size / 2 ? RUN_FRESH : 0;
}

/* Without the lock: asks for a huge page wherever a taken run has room for a whole one. */
void pages_advise(struct run *run);
