/* One class of one shard. Only the files that implement central.h use this. */
#pragma once

#include "base/lock.h"
#include "heap/shard.h"
#include "heap/small/span.h"

struct central {
    CACHE_ALIGNED struct lock lock;
    uint8_t shard;
    bool was_used; /* since the last sweep */
    uint32_t transfer_count;
    uint32_t transfer_capacity;
    void **transfer;
    /* Those with some free blocks. One that regains a block joins at the back, which gives it time
     * to empty. */
    struct list spans;
    /* One empty span is kept, so that a class on the edge of a span does not keep making it. */
    struct span *empty;
    size_t blocks_out; /* of its spans; they may be in a transfer cache */
};

/* Each is made on first use, and never freed. */
extern HIDDEN struct central *_Atomic centrals[SHARDS_MAX][CLASS_END];

/* With the lock held: moves a span that has regained blocks to where it now belongs. One that must
 * be destroyed goes on `emptied`. */
void central_place_span(struct central *central, struct span *span, bool was_full,
                        struct list *emptied);
void central_destroy_spans(struct list spans);
