#include "heap/large/zero.h"

#include "base/os.h"
#include "heap/pages/keep.h"

#include <string.h>

enum { SAMPLES = 12, SAMPLE_WORDS = 32, UNUSED_SAMPLES_MAX = 2 };

/* Writing zeros is best for memory that its last owner filled: the pages are there, and the next
 * owner will likely want them too. For a sparse array it would make every page resident. Only
 * mincore could tell for sure, so we look at a few places for anything but zeros. */
static bool seems_filled(const char *start, size_t size)
{
    typedef uintptr_t __attribute__((may_alias)) word;
    size_t unused = 0;
    for (size_t sample = 0; sample < SAMPLES && unused <= UNUSED_SAMPLES_MAX; sample++) {
        /* Steps of five visit every part, the far ones early. */
        size_t offset = size / SAMPLES * (sample * 5 % SAMPLES) + size / SAMPLES / 3;
        const word *words = (const word *)(start + round_down(offset, CACHE_LINE));
        word bits = 0;
        for (size_t i = 0; i < SAMPLE_WORDS; i++)
            bits |= words[i];
        unused += bits == 0;
    }
    return unused <= UNUSED_SAMPLES_MAX;
}

void zero_dirty_part(struct extent extent, struct dirt dirt, size_t size)
{
    size_t end = min_size(size, dirt.end);
    if (dirt.first >= end)
        return;
    char *start = extent.start + dirt.first;
    size = end - dirt.first;
    const struct memory *memory = &extent.region->memory;
    /* A program that has asked to keep memory does not want page faults. */
    bool may_purge = size >= 4 * GRANULE && memory->is_anonymous && keep_floor() == 0;
    if (may_purge && !seems_filled(start, size)) {
        if (os_is_single_threaded())
            region_note_replacing(extent.region);
        if (memory_purge(memory, start, round_up(size, GRANULE), false))
            return;
    }
    memset(start, 0, size);
}
