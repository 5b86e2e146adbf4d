#include "heap/heap.h"

#include "base/os.h"
#include "heap/large/large.h"
#include "heap/pages/huge.h"
#include "heap/pages/metadata.h"
#include "heap/pages/page_map.h"
#include "heap/pages/pool.h"
#include "heap/small/central.h"
#include "heap/small/suspect.h"
#include "heap/small/thread.h"

#include <string.h>

static _Atomic uint32_t decayed_at_time;

void heap_start(void)
{
    os_read_address_limit();
    size_class_start();
    thread_start();
    STORE_RELAXED(decayed_at_time, os_milliseconds());
}

static bool release_everything(void)
{
    bool released = large_release_parked();
    released |= pool_release(&main_pool, SIZE_MAX);
    released |= pool_release(&huge_pool, SIZE_MAX);
    return released;
}

bool heap_upkeep(void)
{
    /* Read before the clock, so that it is never ahead of it. */
    uint32_t last = atomic_load(&decayed_at_time);
    uint32_t now = os_milliseconds();
    thread_upkeep(now);
    if (now - last < DECAY_PERIOD_MS ||
        !atomic_compare_exchange_strong(&decayed_at_time, &last, now))
        return false;
    /* Memory is freed right after an upkeep, so after a long pause all of it is old. */
    if (now - last >= 2 * DECAY_PERIOD_MS) {
        release_everything();
    } else {
        large_release_parked();
        pool_decay(&main_pool);
        pool_decay(&huge_pool);
    }
    return true;
}

void *heap_allocate(size_t size, size_t align, unsigned flags)
{
    unsigned size_class = size_class_for(size, align);
    if (size_class == CLASS_NONE || (flags & BLOCK_HUGE) ||
        ((flags & BLOCK_ZEROED) && size >= HEAP_LAZY_ZERO_MIN)) {
        heap_upkeep();
        return large_allocate(size, align, flags);
    }
    void *block = cache_pop(thread_cache, size_class, size_class_is_small(size_class));
    if (!block) {
        block = thread_allocate(size_class);
        heap_upkeep();
    }
    if (!block)
        return NULL;
    UNPOISON(block, size);
    return flags & BLOCK_ZEROED ? memset(block, 0, size) : block;
}

void heap_free(void *block)
{
    size_t size_class = page_map_class(block);
    if (size_class < CLASS_END) {
        if (cache_push(thread_cache, size_class, block))
            return;
        /* Before upkeep, which may purge the mark of a block that is free already. */
        if (suspect_check((unsigned)size_class, block)) {
            suspect_hold(block);
            return;
        }
        heap_upkeep();
        thread_free((unsigned)size_class, block);
    } else {
        large_usable_size(block); /* aborts unless the block is live */
        heap_upkeep();
        large_free(block);
        /* If the program now goes quiet, its very next free lets this memory decay. */
        thread_request_upkeep();
    }
}

size_t heap_usable_size(const void *block)
{
    size_t size_class = page_map_class(block);
    size_t usable =
        size_class < CLASS_END ? size_class_bytes[size_class] : large_usable_size(block);
    /* The caller may now use all of it. */
    UNPOISON(block, usable);
    return usable;
}

size_t heap_live_size(const void *block)
{
    size_t size_class = page_map_class(block);
    if (size_class < CLASS_END)
        suspect_check((unsigned)size_class, block);
    return heap_usable_size(block);
}

void *heap_resize(void *block, size_t size, size_t roomy, size_t align)
{
    if (page_map_class(block) < CLASS_END || size_class_for(size, align) != CLASS_NONE)
        return NULL;
    heap_upkeep();
    return large_resize(block, size, roomy, align);
}

bool heap_trim(void)
{
    thread_empty_caches();
    suspect_hold(NULL);
    return release_everything();
}

void heap_visit_locks(lock_visitor *visit)
{
    thread_visit_locks(visit);
    central_visit_locks(visit);
    visit(&main_pool.lock);
    visit(&huge_pool.lock);
    page_map_visit_locks(visit);
    metadata_visit_locks(visit);
}

bool heap_start_huge_pages(void)
{
    return huge_start();
}

bool heap_owns(const void *pointer)
{
    return page_map_class(pointer) != CLASS_NONE;
}

bool heap_is_large_block(const void *pointer)
{
    return large_starts_at(pointer);
}

bool heap_is_on_huge_pages(const void *pointer)
{
    return large_is_huge(pointer);
}

size_t heap_huge_page_growth(void)
{
    return pool_fresh_count(&huge_pool);
}

void *heap_allocate_record(size_t size)
{
    return metadata_allocate(size);
}

void heap_close_free_path(void)
{
    thread_divert_frees();
}

void heap_after_fork_in_child(void)
{
    thread_after_fork_in_child();
}
