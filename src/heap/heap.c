/* Sends each call to the blocks that have a size class, or to the large ones. */
#include "heap/heap.h"

#include "heap/fast.h"
#include "heap/pages/region.h"
#include "heap/pages/span.h"
#include "heap/small/small.h"

#include <string.h>

void *heap_allocate(size_t size, size_t align, unsigned flags)
{
    unsigned size_class = flags & BLOCK_HUGE ? CLASS_NONE : size_class_for(size, align);
    if (size_class == CLASS_NONE || page_settings_are_suspect(size))
        return large_allocate(thread_shard(), CLASS_LARGE, size, align, flags, NULL);
    size_t zeroed_size = flags & BLOCK_ZEROED ? size : 0;
    void *block = cache_pop(thread_cache, size_class);
    if (block) {
        UNPOISON(block, size);
        return zeroed_size > 0 ? memset(block, 0, size) : block;
    }
    struct cache *cache = thread_own_cache();
    size_t wanted = cache ? cache_prepare_refill(cache, size_class) : 1;
    /* A run gains nothing from a class while there is no bin to keep it in. */
    bool has_bin = cache && cache->bins[size_class].capacity > 0;
    if (!size_class_has_spans(size_class) && !has_bin && zeroed_size == 0)
        return heap_allocate_large(size, align);
    upkeep_now(SHORT_GAP);
    block = small_refill(size_class, wanted, zeroed_size);
    if (block) {
        POISON(block, size_classes.bytes[size_class]);
        UNPOISON(block, size);
    }
    return block;
}

/* Aborts for a pointer that is in no span, and is no large block. */
ALWAYS_INLINE unsigned class_of(const void *block)
{
    size_t size_class = page_map_class(block);
    return size_class >= CLASS_FIRST ? (unsigned)size_class : large_find(block)->size_class;
}

void heap_free(void *block)
{
    /* The checks come before upkeep, which may purge the mark of a block that is free already. */
    unsigned size_class = class_of(block);
    if (size_class == CLASS_LARGE) {
        large_free(page_map_run(block), upkeep_now(0));
    } else if (size_class_has_spans(size_class) ? !heap_push_from_span(size_class, block)
                                                : !heap_push_block(size_class, block)) {
        small_check_live(size_class, block);
        small_free(size_class, block, upkeep_now(size_class_is_small(size_class) ? SHORT_GAP : 0));
    }
}

size_t heap_usable_size(const void *block)
{
    unsigned size_class = class_of(block);
    size_t usable = size_class == CLASS_LARGE ? large_usable_size(page_map_run(block))
                                              : size_classes.bytes[size_class];
    /* The caller may now use all of it. */
    UNPOISON(block, usable);
    return usable;
}

size_t heap_live_size(const void *block)
{
    if (class_of(block) != CLASS_LARGE)
        small_check_live(class_of(block), block);
    return heap_usable_size(block);
}

void *heap_resize(void *block, size_t size, size_t align, unsigned flags)
{
    struct run *run = large_at(block);
    if (!run)
        return NULL;
    return large_resize(run, size, align, flags, thread_shard());
}

bool heap_owns(const void *pointer)
{
    return page_map_class(pointer) != CLASS_NONE;
}

bool heap_is_block_start(const void *pointer)
{
    return page_map_class(pointer) >= CLASS_FIRST
               ? span_has_block_at(page_map_run(pointer), pointer)
               : large_at(pointer) != NULL;
}

bool heap_block_holds(const char *base, const char *inner)
{
    size_t distance = (size_t)(inner - base);
    size_t size_class = page_map_class(inner);
    if (size_class < CLASS_FIRST)
        return size_class != CLASS_NONE && large_holds(base, inner);
    /* A base that is a granule or more away may be another thread's, so it is not looked up. */
    return distance < GRANULE && span_has_block_at(page_map_run(base), base) &&
           size_classes.bytes[size_class] > distance;
}

bool heap_is_large_block(const void *pointer)
{
    const struct run *run = large_at(pointer);
    return run && run->size_class == CLASS_LARGE;
}

bool heap_is_on_huge_pages(const void *pointer)
{
    const struct run *run = large_at(pointer);
    return run && run->region->is_on_huge_pages;
}

void heap_check_not_released(const void *pointer)
{
    if (large_was_released(pointer))
        message_abort(DOUBLE_FREE, pointer);
}

void *heap_allocate_record(size_t size)
{
    return metadata_reserve(size);
}

void **heap_thread_slot(void)
{
    struct cache *cache = thread_own_cache();
    return cache ? &cache->slot : NULL;
}
