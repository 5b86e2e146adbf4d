/* Gives a shard's dirty pages back to the kernel, the longest unused first. */
#pragma once

#include "heap/pages/shard.h"

struct purge_order {
    size_t wanted;          /* counts down */
    size_t effort;          /* counts down too: see EFFORT_MAX */
    uint64_t unused_before; /* what has been used since then is spared */
    bool takes_spans;       /* also the free pages of spans that have a live block */
    bool may_advise;        /* if not, only whole regions go back */
};

static inline bool order_is_open(const struct purge_order *order)
{
    return order->wanted > 0 && order->effort > 0;
}

static inline void order_spend(struct purge_order *order, size_t effort)
{
    order->effort = excess_over(order->effort, effort);
}

/* The caller holds the shard's lock. These drop it around system calls and calls of the backend. */
void purge_dirty(struct shard *shard, struct purge_order *order);
void purge_empty_regions(struct shard *shard, struct purge_order *order);
