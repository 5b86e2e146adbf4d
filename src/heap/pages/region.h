/* One big piece of memory, and the state of each of its granules. The pool's lock guards it.
 *
 * A granule is in use, idle (free, but probably resident) or clean (free and not resident). */
#pragma once

#include "base/list.h"
#include "heap/small/size_class.h"

/* Each is a subset of the one before. STALE granules were idle at the last decay already. */
enum region_set { REGION_FREE, REGION_IDLE, REGION_STALE, REGION_SETS };

struct region {
    struct link link;
    struct pool *pool;
    void *base; /* as its source returned it */
    char *start;
    size_t granules;
    size_t free_count;
    size_t idle_count;
    /* No run this long is in the set. It spares a search that has failed before. */
    size_t no_run_of[REGION_SETS];
    /* False once the kernel has refused a purge, as it does for locked pages. */
    bool clean_is_zero;
    uint64_t *set[REGION_SETS];
    uint64_t words[];
};

/* A run of granules in use. */
struct extent {
    struct region *region;
    char *start;
    size_t granules;
};

/* The part of a new extent outside which every byte is zero, as offsets. */
struct dirty_range {
    size_t first;
    size_t end;
};

/* Enters the memory in the page map, all clean. NULL if memory ran out. */
struct region *region_create(char *start, size_t granules);
void region_destroy(struct region *region);

/* The lowest aligned run of granules in the set, or NULL. */
char *region_find(struct region *region, enum region_set set, size_t granules, size_t align);
bool region_is_free(const struct region *region, const char *start, size_t granules);
struct dirty_range region_take(struct region *region, const char *start, size_t granules);
void region_give(struct region *region, const char *start, size_t granules);

/* Makes the set's granules clean, in aligned groups of `unit`, until `enough` are. */
void region_purge(struct region *region, enum region_set set, size_t unit, size_t enough);
void region_mark_stale(struct region *region);
