/* Where each call goes: the mode, and the tables that the fast paths read. Start-up folds the
 * settings into them, so that rules cost the fast paths nothing.
 *
 * Each fast path has a bound, which it compares with a size or an address anyway. A bound of zero
 * closes it, and all are closed before start-up. */
#pragma once

#include "config/config.h"
#include "heap/fast.h"
#include "modes/mode.h"
#include "runtime/classes.h"

typedef void free_function(void *block);

/* Classes, by the size after rounding up to the alignment, in whole steps. A thread may see an open
 * bound before it sees these. It then reads CLASS_NONE, and takes the slow path. */
struct class_tables {
    uint8_t small[SMALL_MAX / SMALL_STEP + 1];
    /* By the offset of the last byte. The second row is for alignments above a cache line, which
     * cannot be staggered. */
    uint8_t medium[2][MEDIUM_MAX / MEDIUM_STEP];
};

/* The fast paths PEEK at the plain members. */
struct routing {
    /* Small sizes below these come from the cache: for malloc, operator new, and aligned calls. */
    size_t malloc_below;
    size_t new_below;
    size_t aligned_below;
    /* So do medium sizes below this, unless they are the backend's. */
    size_t medium_below;
    /* Granules of the home leaf in which free, and operator delete, may use the cache. */
    size_t free_window;
    size_t delete_window;
    /* The same three for the main arena. They are open if nothing stands between the program's
     * calls and this copy, or if this copy is dormant and has a heap for that arena alone. */
    size_t direct_below;
    size_t direct_medium_below;
    size_t direct_window;

    /* Plain requests below this size are the backend's. */
    size_t backend_below;
    /* The same while the heap has no memory. Then there is nothing to give back if the backend
     * fails, and every block is the backend's, so calls can simply jump to it. */
    size_t jump_below;
    free_function *free_jump;
    /* Frees a block that is not the heap's. If NULL, the slow path does. */
    free_function *_Atomic backend_free;

    const struct mode *_Atomic mode;
    /* The alignment of every plain block, or 0 if that depends on its size. */
    size_t uniform_align;
    /* It matters through which entry point, or by whom, each block was allocated. */
    atomic_bool names_entries;
    atomic_bool is_counting;
    /* Counting is all that stands between a call and the cache. */
    bool only_counts;
    /* No rule has a library. Until that is known, entry points pass their return address on. */
    bool ignores_callers;
    /* That, and nothing counts. */
    bool has_no_detour;
    /* Every block of a size class starts where its class says, and may be used to its end. */
    bool classes_give_sizes;
    /* Rules with a library close the bounds for allocating, and tables cannot express an offset.
     * While there are such rules, small sizes below this may still come from the cache. */
    size_t ruled_below;

    /* Rules with a library are not in these. */
    struct class_tables plain;
    struct class_tables aligned;
};

extern HIDDEN struct routing routing;

/* NULL until the library has started. */
ALWAYS_INLINE const struct mode *routing_mode(void)
{
    return atomic_load_explicit(&routing.mode, memory_order_acquire);
}

/* `owns_operators` says that nobody has replaced operator new or delete, or wrapped malloc. */
void routing_start(bool owns_operators);

/* Call it before a block from the slow path reaches the program. */
void routing_note_heap_use(void);

/* From now on, a block that is not the heap's may be an arena's instead of the backend's. */
void routing_note_arenas(void);

/* For a dormant copy whose heap has started. */
void routing_open_own_heap(void);

/* Counts every call from now on, if the report has not asked for that already. */
void routing_start_counting(void);

/* Fills new and freed blocks with this byte from now on, or stops if it is 0. */
void routing_perturb(unsigned char byte);

/* Finishes a change that another thread was making. */
void routing_after_fork_in_child(void);
