/* Which calls may take the fast paths, and which mode serves the rest. */
#pragma once

#include "modes/mode.h"

/* A gate switches the fast paths on and off at no cost. Each of them compares the size or the
 * address with a bound anyway, and a bound of zero makes it miss. Before start-up, all are zero. */
struct gate {
    /* Calls for less than these sizes use the class table of callers that no rule names. */
    size_t plain;  /* malloc and new */
    size_t small;  /* aligned calls, for a small class */
    size_t medium; /* aligned calls, for a medium class */

    size_t large;   /* bigger blocks, up to this size, go straight to the heap */
    size_t by_site; /* other calls below this size look their class table up by return address */
    size_t sampled; /* replaces `plain` while the profiler counts the bytes to its next sample */
    size_t frees;   /* how many leaves of the page map free may use: all, or none */
};

extern HIDDEN struct routing {
    /* For the malloc family. It is closed whenever something must see every call. */
    struct gate standard;
    /* For new, delete and aligned_malloc, whose fast paths skip malloc and free. So it is also
     * closed if another library wraps those, or replaces an operator. */
    struct gate unwrapped;
    /* For aligned_arena_main and aligned_free. It is open even when libaligned is not the process's
     * malloc. */
    struct gate main_arena;
    /* For a call that the report or the profiler has just counted, so that it too gets a fast path.
     */
    struct gate counted;

    size_t backend_below;         /* plain calls below this size are passed to the backend */
    size_t counted_backend_below; /* the same, for a call that has just been counted */
    /* aligned-run --heap may set all of the above to zero at any time: see profile/format.h. */

    /* Frees a block that is not the heap's. NULL if the slow path must see such blocks. */
    void (*backend_free)(void *block);
    /* The same, but only while the heap is unused. Until then every block is the backend's, so
     * malloc and free jump there without a test. */
    void (*free_jump)(void *block);

    const struct mode *_Atomic mode;
    unsigned facts;          /* see routing_add_facts */
    bool counts_calls;       /* the report or the profiler counts every allocation */
    bool ignores_callers;    /* nothing depends on who called, or through which entry point */
    bool frees_reach_heap;   /* a pointer to the start of a heap block needs no slow path */
    bool classes_give_sizes; /* as above, and there are no samples, so class gives size */
} routing;

/* NULL until the library has started. */
ALWAYS_INLINE const struct mode *routing_mode(void)
{
    return atomic_load_explicit(&routing.mode, memory_order_acquire);
}

/* The state that, with the settings, decides which gates are open. A fact is never cleared. */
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

ALWAYS_INLINE bool routing_has_fact(enum routing_fact fact)
{
    return ACQUIRE(routing.facts) & fact;
}

/* Adds the facts and recomputes the gates. Pass 0 if only a setting has changed. */
void routing_add_facts(unsigned facts);

/* Redoes the routing_add_facts that another thread, if any, was running at the fork. */
void routing_after_fork_in_child(void);
