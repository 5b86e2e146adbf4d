/* The settings, folded into tables so that rules cost the fast paths nothing.
 *
 * All zeros sends every call to the slow path, and that is the state before start-up. */
#pragma once

#include "config/config.h"
#include "heap/size_class.h"

#define SMALL_STEP ((size_t)16)
#define MEDIUM_STEP (2 * KIB)

struct tables {
    /* Plain requests below this size go straight to the backend. */
    atomic_size_t backend_below;
    /* Every call must reach the slow path, which counts or checks it. */
    atomic_bool observed;
    /* Classes, by the offset of the last byte of round_up(size, align), in steps. */
    _Atomic uint8_t small[SMALL_MAX / SMALL_STEP];
    /* The second row is for alignments above a cache line, which cannot be staggered. */
    _Atomic uint8_t medium[2][MEDIUM_MAX / MEDIUM_STEP];
};

extern HIDDEN struct tables tables;

void tables_open(const struct config *config);

/* For good: sends every later allocation, and every free of a heap block, to the slow path. */
void tables_close(void);
