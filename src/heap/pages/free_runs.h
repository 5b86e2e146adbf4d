/* A shard's free runs: finding, cutting and joining them. The caller holds the shard's lock.
 *
 * Neighbours that are both clean, or both dirty, are always joined. */
#pragma once

#include "heap/pages/shard.h"

struct run_request {
    size_t size; /* whole pages */
    size_t align;
    size_t room;       /* bytes behind it that must be free too, for a growing block */
    bool leads_region; /* it must start where its region does, so that it can be remapped */
    bool is_span;
    bool is_zeroed;
    bool is_dense; /* the program is sure to touch every page */
};

/* What a run held when it was taken. */
struct prior_state {
    size_t clean; /* so many of its bytes will cost page faults */
    size_t size;  /* every byte beyond so many is zero */
};

enum { DESCRIPTORS_PER_CALL = 4 };

bool runs_add_descriptors(struct shard *shard);

/* Call it before cutting or splitting a run, which then cannot fail. False if memory ran out. */
ALWAYS_INLINE bool runs_have_descriptors(struct shard *shard)
{
    return LIKELY(shard->spare_run_count >= DESCRIPTORS_PER_CALL) || runs_add_descriptors(shard);
}

/* ---- Taking. These add to `prior`. ---- */

/* The first two take a close fit among such runs. The last takes a dirty run together with the
 * clean and dirty ones beside it. No block starts in the granule where the run does. NULL if
 * nothing fits. */
struct run *runs_take_dirty(struct shard *shard, const struct run_request *request,
                            struct prior_state *prior);
struct run *runs_take_clean(struct shard *shard, const struct run_request *request,
                            struct prior_state *prior);
struct run *runs_take_mixed(struct shard *shard, const struct run_request *request,
                            struct prior_state *prior);

/* Takes this part of a free run. */
struct run *runs_cut(struct run *run, char *start, size_t size, struct prior_state *prior);

/* How much is free right behind the run. It stops counting at `enough`, or after a few runs. */
size_t runs_free_behind(const struct run *run, size_t enough);
/* Adds so much of that to a taken run. */
void runs_extend(struct run *run, size_t more, struct prior_state *prior);
/* Makes the last `size` bytes of a taken run another one. */
struct run *runs_split_back(struct run *run, size_t size);

/* ---- Giving back a taken run. These return the free run that it is now part of. ---- */

struct run *runs_give_dirty(struct run *run, uint64_t unused_since);
struct run *runs_give_clean(struct run *run);
struct run *runs_settle_parked(struct shard *shard);

/* Finishes the free of the parked block, if there is one. Call it before looking at dirty runs. */
ALWAYS_INLINE struct run *runs_settle(struct shard *shard)
{
    return shard->parked ? runs_settle_parked(shard) : NULL;
}

/* ---- For purging ---- */

/* These add a region's one run, which is clean, and remove all its runs, which are free. */
void runs_add_region(struct shard *shard, struct region *region, char *start, size_t size);
void runs_remove_region(struct run *any);
bool runs_region_is_free(const struct run *any);

/* These put a span or a dirty run in the dirty list, and take it out. */
void runs_start_aging(struct run *run, uint64_t unused_since);
void runs_stop_aging(struct run *run);

/* NULL if no free run is dirty. The second returns one of the biggest. */
struct run *runs_oldest_dirty(struct shard *shard);
struct run *runs_big_dirty(const struct shard *shard);
