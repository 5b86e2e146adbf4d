/* The settings, folded into tables so that rules cost the fast paths nothing.
 *
 * All zeros sends every call to the slow path, and that is the state before start-up. */
#pragma once

#include "config/config.h"
#include "heap/size_class.h"

#define SMALL_STEP ((size_t)16)
#define MEDIUM_STEP (2 * KIB)

struct routes {
    /* Plain requests below this size go straight to the backend. */
    atomic_size_t backend_below;
    /* Classes, by the offset of the last byte of round_up(size, align), in steps. */
    _Atomic uint8_t small[SMALL_MAX / SMALL_STEP];
    /* The second row is for alignments above a cache line, which cannot be staggered. */
    _Atomic uint8_t medium[2][MEDIUM_MAX / MEDIUM_STEP];
};

extern HIDDEN struct routes routes;

void routes_open(const struct config *config);
