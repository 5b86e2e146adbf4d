/* Sends each call to the small or the large blocks. */
#include "heap/heap.h"

#include "heap/large/large.h"
#include "heap/pages/metadata.h"
#include "heap/pages/pages.h"
#include "heap/small/small.h"
#include "heap/small/thread.h"

#include <string.h>

void *heap_allocate(size_t size, size_t align, unsigned flags)
{
    unsigned size_class = size_class_for(size, align);
    if (size_class == CLASS_NONE || (flags & BLOCK_HUGE)) {
        heap_upkeep();
        return large_allocate(thread_shard(), size, align, flags);
    }
    void *block = cache_pop(thread_cache, size_class, size_class_is_small(size_class));
    if (!block) {
        heap_upkeep();
        block = small_refill(size_class);
        if (!block)
            return NULL;
    }
    UNPOISON(block, size);
    return (flags & BLOCK_ZEROED) && !small_is_zero(size_class, block) ? memset(block, 0, size)
                                                                       : block;
}

void heap_free(void *block)
{
    unsigned size_class = (unsigned)page_map_class(block);
    if (cache_push_small(thread_cache, size_class, block) ||
        cache_push_medium(thread_cache, size_class, block))
        return;
    /* The checks come before upkeep, which may purge the mark of a block that is free already. */
    if (size_class >= CLASS_FIRST) {
        small_check_live(size_class, block);
        heap_upkeep();
        small_free(size_class, block);
    } else {
        bool is_big = large_usable_size(block) >= BIG_MIN;
        heap_upkeep();
        large_free(block);
        /* If the program now goes quiet, its very next free lets this memory decay. */
        if (is_big)
            thread_request_upkeep();
    }
}

size_t heap_usable_size(const void *block)
{
    size_t size_class = page_map_class(block);
    size_t usable =
        size_class >= CLASS_FIRST ? size_classes.bytes[size_class] : large_usable_size(block);
    /* The caller may now use all of it. */
    UNPOISON(block, usable);
    return usable;
}

size_t heap_live_size(const void *block)
{
    size_t size_class = page_map_class(block);
    if (size_class >= CLASS_FIRST)
        small_check_live((unsigned)size_class, block);
    return heap_usable_size(block);
}

void *heap_resize(void *block, size_t size, size_t roomy, size_t align)
{
    if (page_map_class(block) != CLASS_LARGE)
        return NULL;
    /* A size class wastes less, unless the block is on huge pages for a reason. */
    if (size < MEDIUM_MAX / 2 && size_class_for(size, align) != CLASS_NONE && !large_is_huge(block))
        return NULL;
    return large_resize(block, size, roomy, align);
}

bool heap_owns(const void *pointer)
{
    return page_map_class(pointer) != CLASS_NONE;
}

bool heap_is_block_start(const void *pointer)
{
    return page_map_class(pointer) >= CLASS_FIRST
               ? span_has_block_at(page_map_descriptor(pointer), pointer)
               : large_starts_at(pointer);
}

bool heap_block_holds(const char *base, const char *inner)
{
    size_t distance = (size_t)(inner - base);
    size_t size_class = page_map_class(inner);
    if (size_class < CLASS_FIRST)
        return size_class != CLASS_NONE && large_holds(base, inner);
    /* A base that is a granule or more away may be another thread's, so it is not looked up. */
    return distance < GRANULE && span_has_block_at(page_map_descriptor(base), base) &&
           size_classes.bytes[size_class] > distance;
}

bool heap_is_large_block(const void *pointer)
{
    return large_starts_at(pointer);
}

bool heap_is_on_huge_pages(const void *pointer)
{
    return large_is_huge(pointer);
}

void heap_check_not_released(const void *pointer)
{
    if (large_was_released(pointer))
        message_abort(DOUBLE_FREE, pointer);
}

void *heap_allocate_record(size_t size)
{
    return metadata_reserve(thread_cache->shard, size);
}

void **heap_thread_slot(void)
{
    struct cache *cache = thread_own_cache();
    return cache ? &cache->slot : NULL;
}
