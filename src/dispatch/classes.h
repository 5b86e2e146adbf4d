/* Folds the rules into tables of size classes, so that rules cost the fast paths nothing. */
#pragma once

#include "config/rules.h"
#include "heap/fast.h"

#define SMALL_STEP ((size_t)16)
#define MEDIUM_STEP KIB

/* Size classes, indexed in steps by the size rounded up to the alignment. CLASS_NONE sends the call
 * to the slow path; entries that have not been filled yet also read as CLASS_NONE. */
struct class_table {
    uint8_t small[SMALL_MAX / SMALL_STEP + 1];
    /* By the offset of the last byte. The second row is for alignments above a cache line, which
     * cannot be staggered. */
    uint8_t medium[2][MEDIUM_MAX / MEDIUM_STEP];
};

/* The tables for all callers that the same rules name. Aligned to make its size a power of two, so
 * that indexing is a shift. */
struct classes {
    _Alignas(4096) struct class_table plain;
    struct class_table aligned;
    /* The largest alignment that the rules require of any small size, and of any larger size.
     * realloc's fast paths use these to tell whether a block may stay in place. */
    size_t small_align;
    size_t large_align;
};

void classes_fill(struct classes *classes, rule_set libraries);
