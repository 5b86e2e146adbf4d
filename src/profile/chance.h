/* Which blocks are sampled.
 *
 * Think of marks that fall at random on all the bytes that a thread allocates, one for each
 * interval on average. A block with a mark is sampled. So its chance depends on its own size alone,
 * and not on what was allocated around it. */
#pragma once

#include "base/bits.h"

/* How many more bytes this thread may allocate before its next mark. */
extern HIDDEN THREAD_LOCAL size_t chance_bytes_until_sample;

/* Counts these bytes off, and says whether a mark fell on them. */
bool chance_should_sample(size_t bytes, size_t interval);

/* The probability that a mark falls on a block of this size. */
double chance_of_sample(size_t bytes, size_t interval);

/* Reseeds the generator, or the child would repeat its parent's random numbers. */
void chance_after_fork_in_child(void);
