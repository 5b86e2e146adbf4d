/* The sampled blocks that are live, by address. It takes no lock. Only the block's owner looks at
 * or changes its entry. */
#pragma once

#include "profile/format.h"

struct sample {
    size_t size;         /* that was asked for */
    size_t sampled_size; /* the size that determined its probability of being sampled */
    size_t padding;
    size_t usable;  /* what the block would hold if it were no sample */
    uint32_t shift; /* how far it lies into its heap block: see profile/blocks.h */
    uint16_t site;
    uint16_t generation; /* goes up when the counts restart; older samples do not count */
    uint16_t lease;      /* see sites_begin_recent */
};

/* False if memory ran out. */
bool samples_start(void);

/* False if there is no room. */
bool samples_add(const void *block, const struct sample *sample);

/* Takes any pointer. NULL if it is no sample's. */
const struct sample *samples_find(const void *block);
void samples_remove(const struct sample *found);

/* No other thread may run. */
void samples_visit(void (*visit)(const struct sample *sample));
