/* The heap's gauges as a table of terms, so that another process can add them up without knowing
 * the heap's structures. It is part of the format of base/descriptor.h. */
#pragma once

#include "base/bits.h"

enum gauge {
    GAUGE_OUT,    /* blocks that are live or cached */
    GAUGE_CACHED, /* freed blocks that count as out */
    GAUGE_IDLE,   /* free granules that are resident */
    GAUGE_HELD,   /* all the heap's address space */
    GAUGE_COUNT,
};

/* How to get from a term's root to its records. */
enum gauge_walk {
    WALK_RECORDS,  /* `rows` of them, `row_stride` bytes apart */
    WALK_POINTERS, /* rows as above, each of `columns` pointers, which may be NULL */
    WALK_LIST,     /* the root points to the first, and each has a pointer at `link` to the next */
};

enum gauge_unit {
    UNIT_BYTES,
    UNIT_BLOCKS_OF_COLUMN, /* the record's column is a size class */
    /* The record has a value for each class: the bytes of a stack of pointers to blocks. One that
     * is negative or above GAUGE_STACK_MAX was read as it changed, and counts as 0. */
    UNIT_STACK_OF_EACH_CLASS,
};

#define GAUGE_STACK_MAX (UINT16_MAX * sizeof(void *))

/* An unsigned number in a record. */
struct gauge_field {
    uint32_t offset;
    uint32_t width; /* 2, 4 or 8 bytes; 0 if the field is not used */
    uint32_t class_stride;
    int32_t factor;
};

#define GAUGE_FIELD(type, member, class_stride, factor)                                            \
    {                                                                                              \
        offsetof(type, member), sizeof(__typeof__(((type *)NULL)->member)), class_stride, factor   \
    }

/* A record's value is the sum of its fields, each times its factor. Sums wrap as size_t does. */
struct gauge_term {
    const void *root;
    uint32_t gauge;
    uint32_t walk;
    uint32_t unit;
    uint32_t rows;
    uint32_t row_stride;
    uint32_t columns;
    uint32_t link;
    struct gauge_field fields[3];
};

/* A term that is one variable. */
#define GAUGE_VARIABLE(which, variable)                                                            \
    {                                                                                              \
        .root = &(variable), .gauge = (which), .walk = WALK_RECORDS, .rows = 1,                    \
        .fields = {{.width = sizeof(variable), .factor = 1}},                                      \
    }

struct gauge_table {
    const uint32_t *class_bytes;
    uint32_t class_count;
    uint32_t term_count;
    const struct gauge_term *const *terms;
};

struct gauge_result {
    size_t live;
    size_t kept;
    size_t held;
};

/* Other threads move blocks while the sums are made, so they may not quite agree. */
static inline struct gauge_result gauges_reconcile(const size_t sums[GAUGE_COUNT])
{
    size_t out = sums[GAUGE_OUT];
    size_t cached = sums[GAUGE_CACHED];
    size_t held = sums[GAUGE_HELD];
    size_t live = out > PTRDIFF_MAX ? 0 : min_size(out - min_size(out, cached), held);
    return (struct gauge_result){live, min_size(cached + sums[GAUGE_IDLE], held - live), held};
}
