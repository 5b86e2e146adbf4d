/* Which calls may take the fast paths, and which mode serves the rest. */
#pragma once

#include "modes/mode.h"

/* Each fast path has a bound, which it compares with a size or an address anyway. A bound of zero
 * closes it, and all are closed before start-up. */
struct gate {
    size_t plain;   /* plain calls below this size use column 0 */
    size_t small;   /* so do aligned calls below this one */
    size_t medium;  /* and below this one, with a medium class */
    size_t large;   /* calls that are not small go straight to the heap below this one */
    size_t by_site; /* other calls below this size use their call site's column */
    size_t sampled; /* in place of `plain`, while the profiler counts the bytes off */
    size_t frees;   /* frees use the cache in this many leaves of the page map: all, or none */
};

extern HIDDEN struct routing {
    struct gate standard; /* for the malloc family */
    /* For new, delete and aligned_malloc. They skip malloc and free, so this is open only if nobody
     * has wrapped those or replaced an operator. */
    struct gate sole;
    struct gate main_arena; /* as `sole`, but also open in a dormant copy that has its own heap */
    struct gate watched;    /* for calls that have been counted for the report or the profiler */

    size_t backend_below;         /* plain calls below this size are passed to the backend */
    size_t watched_backend_below; /* the same, for calls that have been counted */
    /* Everything up to here may be set to zero at any time: see profile/format.h. */

    void (*backend_free)(
        void *block); /* NULL if only the slow path can tell the backend's blocks */
    /* The same until the heap is used. Till then it has no block to take, and nothing to give back
     * if the backend fails, so malloc and free simply jump to the backend. */
    void (*free_jump)(void *block);

    const struct mode *_Atomic mode;
    unsigned facts;          /* see routing_note */
    bool is_watched;         /* the report or the profiler counts every allocation */
    bool ignores_callers;    /* nothing depends on who called, or through which entry point */
    bool frees_reach_heap;   /* the start of any block of the heap may go straight to it */
    bool classes_give_sizes; /* each pointer into the heap is the start of a plain block */
} routing;

/* NULL until the library has started. */
ALWAYS_INLINE const struct mode *routing_mode(void)
{
    return atomic_load_explicit(&routing.mode, memory_order_acquire);
}

/* What the gates follow from, besides the settings. */
enum routing_fact {
    FACT_STARTED = 1 << 0,
    FACT_IN_FRONT = 1 << 1, /* no other malloc comes before ours */
    FACT_OWNS_OPERATORS = 1 << 2,
    FACT_HEAP_IS_USED = 1 << 3,
    FACT_HAS_OWN_HEAP = 1 << 4,
    FACT_HAS_ARENAS = 1 << 5,
    FACT_COUNTS = 1 << 6,
    FACT_HAS_SAMPLES = 1 << 7,
};

ALWAYS_INLINE bool routing_knows(enum routing_fact fact)
{
    return ACQUIRE(routing.facts) & fact;
}

/* Takes a set of facts that hold from now on, or 0 if only a setting has changed. */
void routing_note(unsigned facts);

/* Finishes a change that another thread was making. */
void routing_after_fork_in_child(void);
