/* A run is a range of whole pages in one region. The runs of a region cover it from end to end.
 * One descriptor serves free runs, large blocks and spans, and its shard's lock guards it. */
#pragma once

#include "base/bits.h"
#include "base/list.h"

enum run_state {
    RUN_CLEAN, /* free, and not resident */
    RUN_DIRTY, /* free, and perhaps resident */
    RUN_TAKEN, /* a large block, or pages that a thread is working on without the lock */
    RUN_SPAN,
};

/* Descriptors are reused only as descriptors of the same shard, so a stale one is safe to read. */
struct run {
    struct link link; /* among the free runs of its size, or the spans of its class */
    char *start;
    size_t size;
    char *block; /* the large block, or the first block of the span */
    struct shard *shard;
    uint64_t *free_blocks; /* of a span: a bit for each */
    uint16_t block_count;
    uint16_t free_count;
    uint8_t state;
    uint8_t size_class;
    uint8_t flags; /* enum run_flags, which only the holder of the pages uses */
    bool is_aging; /* it is in its shard's dirty list or, if clean, in that of empty regions */

    struct link by_age;
    uint64_t unused_since;
    struct run *before; /* its neighbours, or NULL at the ends of the region */
    struct run *after;
    struct region *region;
    uint64_t clean_pages;  /* of a span: see span_page_shift */
    uint16_t first_unused; /* of a span: blocks from this one on hold only zeros */
    uint8_t list;          /* of a free run: which of the lists by size it is in */
};

enum run_flags {
    RUN_ZEROED = 1,  /* it was asked for by calloc */
    RUN_FRESH = 2,   /* it held mostly zeros at first, so what it holds now was written since */
    RUN_ADVISED = 4, /* some of its pages have the advice for huge pages */
    RUN_SUSPECT = 8, /* see page_settings.h */
    RUN_LOST = 16,   /* the kernel has unmapped some of its pages, so it is never freed */
    RUN_GROWN = 32,  /* by realloc */
    RUN_MOVED = 64,  /* by realloc, which is freeing the old block */
};

static inline char *run_end(const struct run *run)
{
    return run->start + run->size;
}

/* Takes NULL too. */
static inline bool run_is_free(const struct run *run)
{
    return run && run->state <= RUN_DIRTY;
}

static inline struct run *run_by_age(struct link *link)
{
    return link ? (struct run *)((char *)link - offsetof(struct run, by_age)) : NULL;
}
