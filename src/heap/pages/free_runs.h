/* A shard's free runs: finding, cutting and joining them. The caller holds the shard's lock.
 *
 * Neighbours that are both clean, or both dirty, are joined. The one exception is the *parked* run,
 * which holds what was freed last. It counts as dirty but is in no list, so a program that takes
 * and frees the same few buffers touches none. */
#pragma once

#include "heap/pages/fills.h"
#include "heap/pages/split_join.h"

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
struct dirt {
    size_t clean; /* so many of its bytes will cost page faults */
    size_t size;  /* every byte beyond so many is zero */
};

/* There is one list for each of the first few sizes, and then four for each doubling. */
ALWAYS_INLINE unsigned runs_list_for(size_t size)
{
    size_t pages = size / (4 * KIB);
    unsigned shift = floor_log2(pages | 4) - 2;
    return (unsigned)min_size(4 * (size_t)shift + (pages >> shift), RUN_LISTS - 1);
}

/* A large block that is parked as it is stays in the page map, so that it can be handed out again
 * in a few instructions. This finishes its free. */
ALWAYS_INLINE void runs_forget_parked_block(struct shard *shard)
{
    if (shard->parked_is_block) {
        shard->parked_is_block = false;
        page_map_set_class(shard->parked->start, CLASS_VACANT);
        fills_note_freed(shard->parked, NULL, 0);
    }
}

/* ---- Taking. No block starts in the granule where the run does. NULL if nothing fits. ---- */

/* Up to so much of the front of the parked run. */
ALWAYS_INLINE struct run *runs_cut_parked(struct shard *shard, size_t size)
{
    struct run *run = shard->parked;
    runs_forget_parked_block(shard);
    if (size < run->size)
        run = run_split_front(run, size);
    else
        shard->parked = NULL;
    ADJUST(shard->dirty, -run->size);
    UNPOISON(run->start, run->size);
    return run;
}

/* The same, unless a listed one fits more closely. But if the block that was
 * freed last had grown, the next is likely to need the same room. */
ALWAYS_INLINE struct run *runs_take_parked(struct shard *shard, size_t size, size_t align)
{
    struct run *run = shard->parked;
    runs_forget_parked_block(shard);
    if (!run || run->size < size || !is_aligned(run->start, align) ||
        page_map_class(run->start) != CLASS_VACANT)
        return NULL;
    if (run->size == size)
        return runs_cut_parked(shard, size);
    uint64_t closer =
        (UINT64_C(1) << runs_list_for(run->size)) - (UINT64_C(1) << runs_list_for(size));
    bool has_closer = (shard->free[RUN_DIRTY].occupied & closer) && !(run->flags & RUN_GROWN);
    return !has_closer && runs_have_descriptors(shard) ? runs_cut_parked(shard, size) : NULL;
}

/* The first two take a close fit among such runs. The last takes a dirty run together with the
 * clean and dirty ones beside it. */
struct run *runs_take_dirty(struct shard *shard, const struct run_request *request,
                            struct dirt *dirt);
struct run *runs_take_clean(struct shard *shard, const struct run_request *request,
                            struct dirt *dirt);
struct run *runs_take_mixed(struct shard *shard, const struct run_request *request,
                            struct dirt *dirt);

/* Takes this part of a listed run, and adds to `dirt`. */
struct run *runs_cut(struct run *run, char *start, size_t size, struct dirt *dirt);

/* How much is listed right behind the run. It stops counting at `enough`, or after a few runs. */
size_t runs_free_behind(const struct run *run, size_t enough);
/* Adds so much of that to a taken run. */
void runs_extend(struct run *run, size_t more, struct dirt *dirt);

/* ---- Giving back a taken run ---- */

void runs_settle_parked(struct shard *shard);

/* Puts the parked run in the lists. Call it before looking at those. */
ALWAYS_INLINE void runs_settle(struct shard *shard)
{
    if (shard->parked)
        runs_settle_parked(shard);
}

ALWAYS_INLINE void runs_give_dirty(struct run *run, uint64_t unused_since)
{
    struct shard *shard = run->shard;
    struct run *parked = shard->parked;
    runs_forget_parked_block(shard);
    ADJUST(shard->dirty, run->size);
    POISON(run->start, run->size);
    if (parked && (parked == run->before || parked == run->after)) {
        unused_since = parked->unused_since < unused_since ? parked->unused_since : unused_since;
        run_absorb(run, parked);
    } else {
        runs_settle(shard);
    }
    run->unused_since = unused_since;
    shard->parked = run;
}

/* Returns the clean run that it is now part of. */
struct run *runs_give_clean(struct run *run);

/* ---- For purging ---- */

/* These add a region's one run, which is clean, and remove all its runs, which are free. */
void runs_add_region(struct shard *shard, struct region *region, char *start, size_t size);
void runs_remove_region(struct run *any);
bool runs_region_is_free(const struct run *any);

/* These put a span or a dirty run in the dirty list, and take it out. */
void runs_start_aging(struct run *run, uint64_t unused_since);
void runs_stop_aging(struct run *run);

/* NULL if no listed run is dirty. The second returns one of the biggest. */
struct run *runs_oldest_dirty(struct shard *shard);
struct run *runs_big_dirty(const struct shard *shard);
