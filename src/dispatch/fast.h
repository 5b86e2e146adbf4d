/* The fast paths, inlined into the entry points. They take no lock, make no atomic update and need
 * no stack frame. One that misses has changed nothing, and the slow path can then do everything.
 *
 * `align` is a power of two. It is 1 for a plain call. */
#pragma once

#include "backend/backend.h"
#include "dispatch/callers.h"
#include "dispatch/routing.h"
#include "modes/resize.h"
#include "profile/chance.h"

/* ---- Allocate: a block from this thread's cache, or NULL ---- */

ALWAYS_INLINE void *fast_pop(size_t size, size_t size_class)
{
    void *block = cache_pop(thread_cache, size_class);
    if (block)
        UNPOISON(block, size);
    return block;
}

ALWAYS_INLINE void *fast_pop_plain(size_t size)
{
    return fast_pop(size, PEEK(columns[0].plain.small[(size + SMALL_STEP - 1) / SMALL_STEP]));
}

/* `last` is the offset of the last byte, once the size is rounded up to the alignment. */
ALWAYS_INLINE void *fast_pop_by(const struct class_table *table, size_t size, size_t align,
                                size_t last, bool is_small)
{
    if (is_small)
        return fast_pop(size, PEEK(table->small[last / SMALL_STEP + 1]));
    return align <= STAGGER_PERIOD || last < SPAN_BLOCK_MAX
               ? fast_pop(size, PEEK(table->medium[align > CACHE_LINE][last / MEDIUM_STEP]))
               : NULL;
}

/* NULL if the gate is closed to this size, or the call site is not known yet. */
ALWAYS_INLINE const struct classes *fast_classes_at_site(const struct gate *gate, size_t last,
                                                         const void *caller)
{
    if (last >= ACQUIRE(gate->by_site))
        return NULL;
    uintptr_t column = callers_column(caller);
    return LIKELY(column < COLUMNS) ? &columns[column] : NULL;
}

ALWAYS_INLINE bool fast_goes_to_backend(size_t size, bool is_plain)
{
    return is_plain && size < ACQUIRE(routing.backend_below);
}

ALWAYS_INLINE void *fast_allocate_if(const struct gate *gate, size_t size, size_t align,
                                     bool is_plain, bool may_be_medium, const void *caller)
{
    if (is_plain && LIKELY(size < PEEK(gate->plain)))
        return fast_pop_plain(size);
    if (fast_goes_to_backend(size, is_plain))
        return NULL;
    /* A size or an alignment of 0 wraps, and so misses. */
    size_t last = (size - 1) | (align - 1);
    if (!is_plain && LIKELY(last < PEEK(gate->small)))
        return fast_pop_by(&columns[0].aligned, size, align, last, true);
    if (!may_be_medium && last >= SMALL_MAX)
        return NULL;
    if (!is_plain && last < PEEK(gate->medium))
        return fast_pop_by(&columns[0].aligned, size, align, last, false);
    const struct classes *classes = fast_classes_at_site(gate, last, caller);
    if (classes)
        return fast_pop_by(is_plain ? &classes->plain : &classes->aligned, size, align, last,
                           LIKELY(last < SMALL_MAX));
    if (!is_plain || size >= PEEK(gate->sampled) || size > chance_bytes_until_sample)
        return NULL;
    void *block = fast_pop_plain(size);
    if (LIKELY(block))
        chance_bytes_until_sample -= size;
    return block;
}

ALWAYS_INLINE void *fast_allocate(const struct gate *gate, size_t size, size_t align, bool is_plain)
{
    return fast_allocate_if(gate, size, align, is_plain, true, RETURN_ADDRESS());
}

/* ---- Free: false if the block is still live ---- */

/* Misses unless the block is in a span. */
ALWAYS_INLINE bool fast_free_small(const struct gate *gate, void *block)
{
    size_t leaf = page_map_root_index(block);
    return LIKELY(leaf < PEEK(gate->frees)) &&
           LIKELY(heap_push_from_span(
               PEEK(page_map_leaf_at(leaf)->size_class[page_map_leaf_index(block)]), block));
}

/* For a block of any class, anywhere. */
ALWAYS_INLINE bool fast_free(const struct gate *gate, size_t size_class, void *block)
{
    return LIKELY(PEEK(gate->frees) != 0) && heap_push(size_class, block);
}

/* ---- Resize: the block, which may have moved, or NULL ---- */

__attribute__((returns_nonnull)) void *fast_move(void *moved, void *block, size_t kept);

ALWAYS_INLINE bool fast_is_live_small_block(size_t size_class, const void *block)
{
    return size_class_divides(size_class, block) && mark_read(block) != mark_for(block);
}

/* Misses unless the block is in a span and the new size is small. */
ALWAYS_INLINE void *fast_resize(const struct gate *gate, void *block, size_t size, size_t align,
                                bool is_plain, const void *caller)
{
    size_t last = (size - 1) | (align - 1);
    const struct classes *classes = &columns[0];
    if (UNLIKELY(last >= ACQUIRE(gate->small)))
        classes = last < SMALL_MAX ? fast_classes_at_site(gate, last, caller) : NULL;
    if (UNLIKELY(!classes))
        return NULL;
    size_t size_class = page_map_class(block);
    if (UNLIKELY(!fast_is_live_small_block(size_class, block)))
        return NULL;
    const uint8_t *class_by_step = (is_plain ? &classes->plain : &classes->aligned)->small;
    size_t usable = size_classes.bytes[size_class];
    size_t new_class = PEEK(class_by_step[last / SMALL_STEP + 1]);
    size_t owed =
        is_plain ? PEEK(classes->small_align) : max_size(align, PEEK(classes->small_align));
    if (new_class == size_class ||
        (resize_can_stay(block, usable, size, align) && is_aligned(block, owed))) {
        UNPOISON(block, size);
        return block;
    }
    /* A roomier class will do if all its blocks have the alignment. */
    size_t roomy = resize_with_room(usable, size, SMALL_MAX);
    size_t roomy_last = (roomy - 1) | (owed - 1);
    if (roomy > size && roomy_last < min_size(2 * usable, SMALL_MAX))
        new_class = PEEK(class_by_step[roomy_last / SMALL_STEP + 1]);
    void *moved = fast_pop(size, new_class);
    return LIKELY(moved) ? fast_move(moved, block, min_size(size, usable)) : NULL;
}

/* ---- Large blocks, which go straight to the heap while their gate is open ---- */

ALWAYS_INLINE bool fast_is_large(size_t size, size_t align)
{
    return size > SMALL_MAX && (size | align) < ACQUIRE(routing.standard.large);
}

ALWAYS_INLINE void *fast_allocate_large(size_t size, size_t align, bool zeroes)
{
    align = max_size(align, PEEK(columns[0].large_align));
    return LIKELY(size > MEDIUM_MAX && !zeroes)
               ? heap_allocate_large(size, align)
               : heap_allocate(size, align, zeroes ? BLOCK_ZEROED : 0);
}

/* The block, which may have moved, or NULL. */
ALWAYS_INLINE void *fast_resize_large(void *block, size_t size, size_t align)
{
    bool is_open = PEEK(routing.frees_reach_heap) && fast_is_large(size, align);
    struct run *run = is_open ? large_at(block) : NULL;
    align = max_size(align, PEEK(columns[0].large_align));
    if (!run || (run->size_class != CLASS_LARGE && mark_read(block) == mark_for(block)))
        return NULL;
    return large_resize(run, size, align, size > large_usable_size(run) ? BLOCK_GROWING : 0,
                        thread_shard());
}
