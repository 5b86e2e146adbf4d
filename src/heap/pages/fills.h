/* Whether a program fills its blocks, which decides who gets huge pages: see DENSE_BLOCK_MAX. The
 * caller holds the shard's lock. */
#pragma once

#include "heap/pages/contents.h"
#include "heap/pages/shard.h"

ALWAYS_INLINE struct fill_record *fills_of(const struct run *run)
{
    return &run->shard->fills[run->flags & RUN_ZEROED];
}

/* Whether the last block of this run's kind that was looked into was filled. It needs no lock. */
ALWAYS_INLINE bool fills_were_found(const struct run *run)
{
    return PEEK(fills_of(run)->frees_since_filled_one) == 0;
}

ALWAYS_INLINE void fills_note_taken(const struct run *run, size_t size)
{
    fills_of(run)->credit = excess_over(fills_of(run)->credit, size);
}

/* For a run that is being freed, of which the program may have used so many bytes from `block`.
 * Only one that held zeros at first can tell. */
static inline void fills_look(const struct run *run, const char *block, size_t used)
{
    if (!(run->flags & (RUN_FRESH | RUN_ZEROED)) || used <= DENSE_BLOCK_MAX)
        return;
    struct fill_record *record = fills_of(run);
    unsigned frees = record->frees_since_filled_one;
    bool is_filled = policy_looks_into_block(frees) && contents_look_filled(block, used);
    if (is_filled) {
        POKE(record->frees_since_filled_one, 0);
        record->most_credit = max_size(record->most_credit, record->credit + run->size);
        record->tolerance = policy_tolerance(record->tolerance, run->size, record->most_credit);
    } else if (record->tolerance >= run->size) {
        record->tolerance -= run->size;
        record->credit = min_size(record->credit, record->most_credit - run->size);
    } else {
        POKE(record->frees_since_filled_one, frees + 1);
        record->tolerance = 0;
        record->credit = record->most_credit =
            policy_credit_after_sparse_block(record->credit, run->size);
    }
}

/* A run that was not looked into counts as the last one that was. */
ALWAYS_INLINE void fills_note_freed(const struct run *run)
{
    fills_of(run)->credit += fills_were_found(run) ? run->size : 0;
}
