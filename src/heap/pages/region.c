#include "heap/pages/region.h"

#include "base/os.h"
#include "heap/pages/bitmap.h"
#include "heap/pages/metadata.h"
#include "heap/pages/page_map.h"

#include <string.h>

static size_t record_size(size_t granules)
{
    return sizeof(struct region) + REGION_SETS * bitmap_words(granules) * sizeof(uint64_t);
}

static size_t index_of(const struct region *region, const char *address)
{
    return (size_t)(address - region->start) / GRANULE;
}

static void forget_failed_searches(struct region *region)
{
    for (enum region_set set = 0; set < REGION_SETS; set++)
        region->no_run_of[set] = SIZE_MAX;
}

struct region *region_create(char *start, size_t granules)
{
    if (!page_map_cover(start, granules * GRANULE))
        return NULL;
    struct region *region = metadata_allocate(record_size(granules));
    if (!region)
        return NULL;
    memset(region, 0, record_size(granules));
    region->start = start;
    region->granules = granules;
    region->clean_is_zero = os_purge_any_kind(start, granules * GRANULE);
    for (enum region_set set = 0; set < REGION_SETS; set++)
        region->set[set] = region->words + set * bitmap_words(granules);
    region->free_count = bitmap_fill(region->set[REGION_FREE], 0, granules, true);
    forget_failed_searches(region);
    page_map_set(start, granules, CLASS_VACANT, NULL);
    POISON(start, granules * GRANULE);
    return region;
}

void region_destroy(struct region *region)
{
    page_map_set(region->start, region->granules, CLASS_NONE, NULL);
    UNPOISON(region->start, region->granules * GRANULE);
    metadata_free(region, record_size(region->granules));
}

char *region_find(struct region *region, enum region_set set, size_t granules, size_t align)
{
    size_t members = set == REGION_FREE ? region->free_count : region->idle_count;
    if (granules > members || granules >= region->no_run_of[set])
        return NULL;
    for (size_t first = 0;;) {
        first = bitmap_find(region->set[set], first, region->granules, true);
        first += (-(uintptr_t)(region->start + first * GRANULE) & (align - 1)) / GRANULE;
        if (first + granules > region->granules)
            break;
        size_t gap = bitmap_find(region->set[set], first, first + granules, false);
        if (gap == first + granules)
            return region->start + first * GRANULE;
        first = gap;
    }
    if (align <= GRANULE)
        region->no_run_of[set] = granules;
    return NULL;
}

static bool range_is_free(const struct region *region, size_t first, size_t end)
{
    return end <= region->granules &&
           bitmap_find(region->set[REGION_FREE], first, end, false) == end;
}

bool region_is_free(const struct region *region, const char *start, size_t granules)
{
    return range_is_free(region, index_of(region, start), index_of(region, start) + granules);
}

static void end_idleness(struct region *region, size_t first, size_t end)
{
    region->idle_count -= bitmap_fill(region->set[REGION_IDLE], first, end, false);
    bitmap_fill(region->set[REGION_STALE], first, end, false);
}

static struct dirty_range find_dirty(const struct region *region, size_t first, size_t end)
{
    if (!region->clean_is_zero)
        return (struct dirty_range){0, (end - first) * GRANULE};
    const uint64_t *idle = region->set[REGION_IDLE];
    size_t dirty_first = bitmap_find(idle, first, end, true);
    size_t dirty_end = dirty_first;
    for (size_t next = dirty_first; next < end; next = bitmap_find(idle, dirty_end, end, true))
        dirty_end = bitmap_find(idle, next, end, false);
    return (struct dirty_range){(dirty_first - first) * GRANULE, (dirty_end - first) * GRANULE};
}

struct dirty_range region_take(struct region *region, const char *start, size_t granules)
{
    size_t first = index_of(region, start);
    struct dirty_range dirty = find_dirty(region, first, first + granules);
    region->free_count -= bitmap_fill(region->set[REGION_FREE], first, first + granules, false);
    end_idleness(region, first, first + granules);
    return dirty;
}

void region_give(struct region *region, const char *start, size_t granules)
{
    size_t first = index_of(region, start);
    region->free_count += bitmap_fill(region->set[REGION_FREE], first, first + granules, true);
    region->idle_count += bitmap_fill(region->set[REGION_IDLE], first, first + granules, true);
    forget_failed_searches(region);
}

/* Widens the range to whole units where the rest of the unit is free, and narrows it elsewhere. */
static void purge_units(struct region *region, size_t first, size_t end, size_t unit)
{
    size_t wide_first = round_down(first, unit);
    size_t wide_end = round_up(end, unit);
    first = range_is_free(region, wide_first, first) ? wide_first : wide_first + unit;
    end = range_is_free(region, end, wide_end) ? wide_end : wide_end - unit;
    if (first >= end)
        return;
    if (!os_purge(region->start + first * GRANULE, (end - first) * GRANULE))
        region->clean_is_zero = false;
    end_idleness(region, first, end);
}

void region_purge(struct region *region, enum region_set set, size_t unit, size_t enough)
{
    size_t target = region->idle_count - min_size(enough, region->idle_count);
    for (size_t next = 0; next < region->granules && region->idle_count > target;) {
        size_t first = bitmap_find(region->set[set], next, region->granules, true);
        next = bitmap_find(region->set[set], first, region->granules, false);
        /* Searches take the low end of a run first, so its high end is the one to give up. */
        if (first < next)
            purge_units(region, next - min_size(next - first, region->idle_count - target), next,
                        unit);
    }
}

void region_mark_stale(struct region *region)
{
    memcpy(region->set[REGION_STALE], region->set[REGION_IDLE],
           bitmap_words(region->granules) * sizeof(uint64_t));
}
