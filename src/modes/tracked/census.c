#include "modes/tracked/census.h"

#include "base/os.h"

/* After this many, a new peak must be higher by a margin to be worth a copy. */
#define EXACT_PEAKS 2000

static struct counts {
    struct census at_peak;
    struct census live;
    atomic_size_t live_bytes;
    atomic_size_t peak_bytes;
    atomic_size_t peaks;
    atomic_size_t libraries_end;
} * counts;

void census_start(void)
{
    counts = os_map(sizeof *counts);
}

/* Other threads may be counting meanwhile. The result is only an estimate anyway. */
static void note_peak(size_t bytes)
{
    STORE_RELAXED(counts->peak_bytes,
                  bytes + (ADD_RELAXED(counts->peaks, 1) < EXACT_PEAKS ? 0 : bytes / 64));
    for (size_t library = 0; library < LOAD_RELAXED(counts->libraries_end); library++) {
        for (size_t bucket = 0; bucket < CENSUS_BUCKETS; bucket++)
            POKE(counts->at_peak.blocks[library][bucket],
                 __atomic_load_n(&counts->live.blocks[library][bucket], __ATOMIC_RELAXED));
    }
}

void census_count(const struct block_record *record, int change)
{
    if (!counts)
        return;
    size_t library = record->allocated_at->library;
    size_t size = round_up(record->size, max_size(record->requested_align, 1));
    if (library >= LOAD_RELAXED(counts->libraries_end))
        STORE_RELAXED(counts->libraries_end, library + 1);
    __atomic_fetch_add(&counts->live.blocks[library][census_bucket(size)], (uint32_t)change,
                       __ATOMIC_RELAXED);
    size_t added = change > 0 ? size : -size;
    size_t bytes = ADD_RELAXED(counts->live_bytes, added) + added;
    if (bytes > LOAD_RELAXED(counts->peak_bytes))
        note_peak(bytes);
}

const struct census *census_at_peak(void)
{
    return counts ? &counts->at_peak : NULL;
}
