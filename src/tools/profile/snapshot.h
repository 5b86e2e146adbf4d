/* A copy of a process's table of samples. */
#pragma once

#include "profile/format.h"
#include "tools/common/remote.h"

/* pprof's sample types, in its order. */
enum column { ALLOC_OBJECTS, ALLOC_SPACE, INUSE_OBJECTS, INUSE_SPACE, PADDING_SPACE, COLUMNS };

/* One site. */
struct row {
    const uintptr_t *returns;
    size_t depth; /* 0 for what could not be attributed */
    uint64_t stack_offset;
    uint64_t block_size; /* the mean */
    uint64_t alignment;
    uint64_t values[COLUMNS];
};

struct snapshot {
    struct profile_table *table;
    size_t row_count;
    struct row *rows;
    uint64_t totals[COLUMNS];
    double seconds; /* that it covers; 0 for all of the process's life */
};

void snapshot_clear(struct snapshot *snapshot);

/* Replaces the snapshot with the table at this address. False, with the snapshot as it was, if that
 * cannot be read. With `at_peak`, what is in use is what was at the peak. With `since`, which is an
 * earlier copy of the table, only the blocks of the present lease count. */
bool snapshot_read(struct snapshot *snapshot, const struct remote *remote, uint64_t address,
                   bool at_peak, const struct profile_table *since);
