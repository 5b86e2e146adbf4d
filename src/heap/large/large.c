#include "heap/large/large.h"

#include "backend/backend.h"
#include "base/message.h"
#include "base/os.h"
#include "heap/large/direct.h"
#include "heap/pages/huge.h"
#include "heap/pages/metadata.h"
#include "heap/pages/page_map.h"
#include "heap/pages/pool.h"

#include <string.h>

#define POOLED_MAX (POOL_IDLE_MAX / 2)

/* From here up, remapping a growing block beats copying it into pages that are not resident. */
#define REMAP_MIN MIB

/* Up to here glibc, too, recycles resident memory. Beyond, programs count on calloc being lazy
 * and on free giving memory back. */
#define RESIDENT_MAX (32 * MIB)

struct large {
    struct direct memory; /* `base` is NULL for a pooled block */
    struct extent extent;
};

static struct large *_Atomic parked;

static size_t granules_for(size_t size)
{
    return round_up(size, GRANULE) / GRANULE;
}

/* Varies the start from block to block, so that equal arrays do not share cache sets. */
static size_t next_stagger(size_t size, size_t align)
{
    static atomic_size_t blocks_so_far;
    if (align >= STAGGER_PERIOD)
        return 0;
    size_t turn = ADD_RELAXED(blocks_so_far, 1);
    size_t in_page = turn * max_size(align, CACHE_LINE) % STAGGER_PERIOD;
    size_t end = in_page + size;
    return in_page + stagger_by_pages(turn, round_up(end, GRANULE) - end);
}

static void zero_dirty_part(const struct extent *extent, struct dirty_range dirty, size_t end)
{
    end = min_size(end, dirty.end);
    if (dirty.first >= end)
        return;
    if (end - dirty.first > RESIDENT_MAX)
        os_zero(extent->start + dirty.first, end - dirty.first);
    else
        memset(extent->start + dirty.first, 0, end - dirty.first);
}

static bool place_in_pool(struct large *large, struct pool *pool, size_t size, size_t align,
                          bool zeroed)
{
    size_t stagger = next_stagger(size, align);
    struct dirty_range dirty;
    if (!pool_take(pool, granules_for(stagger + size), align, &large->extent, &dirty))
        return false;
    if (zeroed)
        zero_dirty_part(&large->extent, dirty, stagger + size);
    large->memory = (struct direct){.block = large->extent.start + stagger,
                                    .size = large->extent.granules * GRANULE - stagger};
    return true;
}

static bool suits_pool(size_t size, size_t align, unsigned flags)
{
    if (size + align > POOLED_MAX)
        return false;
    if (size + align < REMAP_MIN)
        return true;
    if (flags & BLOCK_GROWING)
        return pool_has_idle_run(&main_pool, granules_for(size + STAGGER_PERIOD), align);
    return true;
}

/* A backend that cannot remap copies a growing block each time it moves. So such a block gets much
 * more address space than it needs yet, where that costs nothing. */
static size_t capacity_for_growth(size_t size)
{
    if (backend.remaps || sizeof(void *) == 4 || main_pool.pages_are_locked ||
        size > PTRDIFF_MAX / 64)
        return size;
    os_read_address_limit();
    return os_address_limit() == SIZE_MAX ? size + min_size(63 * size, GIB) : size;
}

static bool place(struct large *large, size_t size, size_t align, unsigned flags)
{
    if ((flags & BLOCK_HUGE) && place_in_pool(large, &huge_pool, size, align, flags & BLOCK_ZEROED))
        return true;
    if (suits_pool(size, align, flags))
        return place_in_pool(large, &main_pool, size, align, flags & BLOCK_ZEROED);
    large_release_parked();
    /* Idle memory cannot serve this block, so it must not add to the peak beside it. */
    if (size > RESIDENT_MAX)
        pool_release(&main_pool, granules_for(size));
    size_t capacity = flags & BLOCK_GROWING ? capacity_for_growth(size) : size;
    return direct_allocate(&large->memory, size, capacity, align, next_stagger(size, align),
                           flags & BLOCK_ZEROED);
}

void *large_allocate(size_t size, size_t align, unsigned flags)
{
    struct large *large = metadata_allocate(sizeof *large);
    if (!large)
        return NULL;
    if (!place(large, size, align, flags)) {
        metadata_free(large, sizeof *large);
        return NULL;
    }
    page_map_set(large->memory.block, 1, CLASS_LARGE, large);
    POISON(large->memory.block + size, large->memory.size - size);
    return large->memory.block;
}

bool large_starts_at(const void *pointer)
{
    return page_map_class(pointer) == CLASS_LARGE &&
           ((struct large *)page_map_descriptor(pointer))->memory.block == pointer;
}

static struct large *find(const void *block)
{
    if (!large_starts_at(block))
        message_abort(page_map_class(block) == CLASS_LARGE
                          ? "free of a pointer that is not the start of a block"
                          : "double free, or a pointer that is not the start of a block",
                      block);
    return page_map_descriptor(block);
}

bool large_is_huge(const void *pointer)
{
    if (!large_starts_at(pointer))
        return false;
    const struct large *large = page_map_descriptor(pointer);
    return !large->memory.base && large->extent.region->pool == &huge_pool;
}

static bool release_direct(struct large *large)
{
    if (!large)
        return false;
    page_map_set(large->memory.block, 1, CLASS_NONE, NULL);
    backend.release(large->memory.base);
    metadata_free(large, sizeof *large);
    return true;
}

bool large_release_parked(void)
{
    return release_direct(atomic_exchange(&parked, NULL));
}

void large_free(void *block)
{
    struct large *large = find(block);
    page_map_set(block, 1, CLASS_VACANT, NULL);
    if (!large->memory.base) {
        pool_give(large->extent);
        metadata_free(large, sizeof *large);
    } else if (os_address_limit() != SIZE_MAX) {
        release_direct(large);
    } else {
        if (large->memory.size > RESIDENT_MAX)
            os_purge(block, large->memory.size);
        release_direct(atomic_exchange(&parked, large));
    }
}

size_t large_usable_size(const void *block)
{
    return find(block)->memory.size;
}

static bool resize_pooled(struct large *large, size_t size, size_t align)
{
    size_t stagger = (size_t)(large->memory.block - large->extent.start);
    if (!is_aligned(large->memory.block, align) ||
        !pool_resize(&large->extent, granules_for(stagger + size)))
        return false;
    large->memory.size = large->extent.granules * GRANULE - stagger;
    return true;
}

static bool resize_direct(struct large *large, size_t size, size_t align)
{
    struct direct *memory = &large->memory;
    bool growing = size > memory->size;
    if (growing && size <= memory->capacity && is_aligned(memory->block, align)) {
        memory->size = size;
        return true;
    }
    /* Once the backend has moved the block, its old address may be anyone's. */
    page_map_set(large->memory.block, 1, CLASS_NONE, NULL);
    bool resized = (growing && direct_resize(memory, size, capacity_for_growth(size), align)) ||
                   direct_resize(memory, size, size, align);
    page_map_set(large->memory.block, 1, CLASS_LARGE, large);
    return resized;
}

void *large_resize(void *block, size_t size, size_t roomy, size_t align)
{
    struct large *large = find(block);
    bool resized =
        large->memory.base ? resize_direct(large, roomy, align) : resize_pooled(large, size, align);
    return resized ? large->memory.block : NULL;
}
