/* The regions of one shard, under one lock. No system call is made while it is held. */
#pragma once

#include "base/lock.h"
#include "heap/pages/region.h"

struct pool {
    CACHE_ALIGNED struct lock lock;
    unsigned shard;
    /* Regions are aligned to this many granules, and purged in such groups. */
    size_t unit;
    bool is_huge;
    struct list regions; /* oldest first */
    /* Written under the lock, and read without it. All are counts of granules. */
    atomic_size_t granules;
    atomic_size_t used;
    atomic_size_t idle;
    atomic_size_t idle_reported; /* to keep.h, which hears only of big changes */
    atomic_size_t fresh;         /* how many clean ones have ever been taken */
    atomic_size_t fresh_dense;
};

struct run_request {
    size_t granules;
    size_t align;
    enum region_kind kind; /* of the region that suits it best */
};

/* Takes a run from that set of a region of one of those kinds. False if there is none. */
bool pool_take(struct pool *pool, const struct run_request *request, enum region_set set,
               unsigned kinds, struct extent *extent, struct dirt *dirt);

/* Adds a region. If there is a request, the region must have room, and the run is taken from it. */
bool pool_add(struct pool *pool, struct region *region, const struct run_request *request,
              struct extent *extent, struct dirt *dirt);

void pool_give(struct extent extent, bool is_clean);

/* Takes exactly these granules. False if they are not all free. */
bool pool_take_at(struct extent extent, struct dirt *dirt);

/* These remove a region, for the caller to destroy: the biggest one that is empty and a whole
 * mapping (or NULL), and the extent's if nothing else is in it. */
struct region *pool_remove_empty_region(struct pool *pool);
bool pool_remove_region_of(struct extent extent);

struct purge_order {
    enum region_set set;
    size_t enough;               /* granules; it counts down */
    const struct region *spared; /* from being released, but not from being purged */
    bool may_advise;             /* even in a process with one thread */
    bool released;               /* set if anything went back */
};

/* Purges members of the set, and releases the regions that are left with nothing. */
void pool_purge(struct pool *pool, struct purge_order *order);
void pool_mark_stale(struct pool *pool);
