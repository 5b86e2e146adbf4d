/* The big pieces of memory that the heap cuts into runs. They come from the backend's malloc,
 * except where only a mapping of our own can do the job. Call these with no lock held, as the
 * backend may call malloc. Only region_purge and the two for advice are safe under a lock. */
#pragma once

#include "base/bits.h"
#include "base/gauges.h"
#include "base/os.h"

enum region_use {
    REGION_ORDINARY,
    REGION_FOR_GIANT, /* it can be remapped, if the backend's big blocks can */
    REGION_TO_REMAP,
    REGION_FOR_HUGE_PAGES, /* aligned, so that any part of it can be put on them */
    REGION_ON_HUGE_PAGES,  /* the same, and all of it has the advice for good */
};

struct region {
    char *base;
    size_t size;
    size_t footprint; /* as the backend counts it, and never less than `size` */
    bool is_mapped;   /* by us, not by the backend */
    bool is_on_huge_pages;
    bool is_anonymous; /* private anonymous pages, which are zero when new and safe to replace */
    /* The holder of any of its runs may change the rest. */
    bool
        clean_is_zero; /* false once a purge has failed to zero pages, as it does for locked ones */
    bool was_purged;
    bool has_had_huge_pages;
    bool has_no_huge_advice; /* see region_advise */
};

extern HIDDEN struct regions {
    size_t address_limit; /* SIZE_MAX if there is none */
    size_t huge_page_size;
    bool chooses_huge_pages;
    atomic_size_t bytes_advised; /* the sum of all that has had the advice for huge pages */
} regions;

/* jemalloc corrupts its list of threads if one first calls it from the last round of key
 * destructors, which a thread cannot tell that it is in. So a young thread, and one that is ending,
 * neither obtains nor releases its regions. */
bool region_avoids_backend(void);

/* Whether the backend's memory is so like a mapping of our own that one may stand in for it. */
bool region_may_be_mapped(void);

/* Fills in a region whose runs cover at least `size` bytes, and enters it in the page map. False if
 * memory ran out. */
bool region_obtain(struct region *region, size_t size, enum region_use use);
void region_release(const struct region *region);

/* Where its runs begin, and end. */
char *region_start(const struct region *region, enum region_use use);
char *region_end(const struct region *region);

/* Whether the backend could hand out its addresses again, once it is released. */
bool region_returns_to_backends_heap(const struct region *region);

bool region_can_remap(const struct region *region, const char *start);
/* For a region that is one run, from `start`: resizes that to `size` or more, and returns its new
 * start. The granule of that is in the page map, and so are the others unless memory ran
 * out. On failure it returns NULL. */
char *region_remap(struct region *region, char *start, size_t size);

/* Gives whole pages back to the kernel. This is the only way in which a part of a region does. */
void region_purge(struct region *region, char *start, size_t size);

/* Puts new pages in the place of these. All that the program set on them ends too. */
enum page_outcome region_replace(const struct region *region, char *start, size_t size);

/* Asks for huge pages. The holder must withdraw the advice before it frees the pages: the kernel
 * would fill purged holes in again, and the region would stay split into many mappings. */
void region_advise(struct region *region, char *start, size_t size);
void region_withdraw_advice(struct region *region, char *start, size_t size);

/* All that the heap holds, and how much of that the backend counts as in use. */
size_t regions_held(void);
size_t regions_held_from_backend(void);
extern HIDDEN const struct gauge_term regions_mapped_term;
extern HIDDEN const struct gauge_term regions_from_backend_term;
