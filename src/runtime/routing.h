/* Where each call goes: the mode, and the tables that the fast paths read. Start-up folds the
 * settings into them, so that rules cost the fast paths nothing.
 *
 * All zeros sends every call to the slow path, and that is the state before start-up. */
#pragma once

#include "config/config.h"
#include "heap/fast.h"
#include "modes/mode.h"

#define SMALL_STEP ((size_t)16)
#define MEDIUM_STEP (2 * KIB)

typedef void free_function(void *block);

struct routing {
    const struct mode *_Atomic mode;
    /* Plain requests below this size go straight to the backend. */
    atomic_size_t backend_below;
    /* Frees a block that is not the heap's. If NULL, the slow path does. */
    free_function *_Atomic backend_free;
    /* The mode records through which entry point each block was allocated. */
    atomic_bool names_entries;
    atomic_bool is_counting;
    /* Classes, by the offset of the last byte of round_up(size, align), in steps. */
    _Atomic uint8_t small[SMALL_MAX / SMALL_STEP];
    /* The second row is for alignments above a cache line, which cannot be staggered. */
    _Atomic uint8_t medium[2][MEDIUM_MAX / MEDIUM_STEP];
};

extern HIDDEN struct routing routing;

/* NULL until the library has started. */
ALWAYS_INLINE const struct mode *routing_mode(void)
{
    return atomic_load_explicit(&routing.mode, memory_order_acquire);
}

void routing_start(const struct config *config);

/* Counts every call from now on, if the report has not asked for that already. */
void routing_start_counting(void);
