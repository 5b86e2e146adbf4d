/* An arena's blocks: checks and statistics around tlsf.c. */
#include "arena/annotate.h"
#include "arena/locking.h"
#include "arena/quick.h"
#include "base/fail.h"
#include "base/message.h"

#include <errno.h>
#include <string.h>

/* ---- With the lock held ---- */

static void merge_quick_lists(struct aligned_arena *arena)
{
    for (size_t list = 0; arena->quick && list < COUNT_OF(arena->quick->head); list++) {
        for (struct tlsf_block *block; (block = quick_pop(arena->quick, list, 1));)
            tlsf_free(&arena->tlsf, block);
    }
}

static NOINLINE struct tlsf_block *cut_block(struct aligned_arena *arena, size_t size, size_t align)
{
    struct tlsf_block *block = tlsf_allocate(&arena->tlsf, size, align);
    if (block)
        return block;
    merge_quick_lists(arena);
    return tlsf_allocate(&arena->tlsf, size, align);
}

static COLD _Noreturn void refuse(struct aligned_arena *arena, enum arena_hold hold,
                                  const char *problem, void *data)
{
    arena_unlock(arena, hold);
    message_abort(problem, data);
}

static bool is_in_quick_list(const struct tlsf *tlsf, const struct tlsf_block *block)
{
    const struct quick_lists *quick =
        ((const struct aligned_arena *)((const char *)tlsf - offsetof(struct aligned_arena, tlsf)))
            ->quick;
    size_t list = tlsf_size(block) / TLSF_HEADER;
    const struct tlsf_block *waiting =
        quick && list < COUNT_OF(quick->head) ? quick->head[list] : NULL;
    while (waiting && waiting != block)
        waiting = (const struct tlsf_block *)(uintptr_t)waiting->next;
    return waiting != NULL;
}

static COLD _Noreturn void refuse_unsealed(struct aligned_arena *arena, enum arena_hold hold,
                                           const struct piece *piece, void *data)
{
    struct tlsf_block *overwritten = tlsf_first_overwritten(&arena->tlsf, arena_pool(arena, piece),
                                                            tlsf_block_of(data), is_in_quick_list);
    if (overwritten)
        refuse(arena, hold, TLSF_OVERWRITTEN, tlsf_data(overwritten));
    refuse(arena, hold, "double free in an arena, or a pointer that is not the start of a block",
           data);
}

ALWAYS_INLINE struct tlsf_block *live_block(struct aligned_arena *arena, enum arena_hold hold,
                                            void *data)
{
    uint64_t header = tlsf_offset(&arena->tlsf, data) - TLSF_HEADER;
    FOR_EACH_PIECE (piece, arena) {
        if (UNLIKELY((uintptr_t)(header - piece->pool_start) >= piece->pool_size - TLSF_HEADER))
            continue;
        struct tlsf_block *block = tlsf_block_of(data);
        if (LIKELY(is_aligned(data, TLSF_HEADER) &&
                   block->seal == tlsf_seal_for(&arena->tlsf, block)))
            return block;
        refuse_unsealed(arena, hold, piece, data);
    }
    refuse(arena, hold, "free of a pointer that is not from this arena", data);
}

/* ---- Without it ---- */

void *arena_allocate(struct aligned_arena *arena, size_t align, size_t size)
{
    if (UNLIKELY(!arena_could_ever_serve(align, size)))
        return fail_with(ENOMEM);
    size_t padded = tlsf_size_for(size, align);
    enum arena_hold hold = arena_lock(arena);
    if (UNLIKELY(hold == HOLD_FAILED))
        return fail_with(ENOTRECOVERABLE);
    struct tlsf_block *block = quick_pop(arena->quick, padded / TLSF_HEADER, align);
    if (LIKELY(block))
        block->seal = tlsf_seal_for(&arena->tlsf, block);
    else
        block = cut_block(arena, padded, align);
    if (LIKELY(block)) {
        arena->live.blocks++;
        add_live_bytes(arena, tlsf_size(block) - TLSF_HEADER);
        if (UNLIKELY(hold == HOLD_ANNOTATED))
            annotate_allocated(arena, tlsf_data(block), size);
    }
    arena_unlock(arena, hold);
    if (LIKELY(block))
        return tlsf_data(block);
    return arena_can_grow(arena) ? NULL : fail_with(ENOMEM);
}

void arena_free(struct aligned_arena *arena, void *block)
{
    enum arena_hold hold = arena_lock(arena);
    if (UNLIKELY(hold == HOLD_FAILED))
        return;
    struct tlsf_block *header = live_block(arena, hold, block);
    arena->live.blocks--;
    arena->live.bytes -= tlsf_size(header) - TLSF_HEADER;
    if (UNLIKELY(hold == HOLD_ANNOTATED))
        annotate_freed(arena, block, tlsf_size(header) - TLSF_HEADER);
    if (UNLIKELY(!quick_push(arena->quick, header)))
        tlsf_free(&arena->tlsf, header);
    arena_unlock(arena, hold);
}

size_t arena_usable_size(struct aligned_arena *arena, void *block)
{
    enum arena_hold hold = arena_lock(arena);
    if (UNLIKELY(hold == HOLD_FAILED))
        return 0;
    size_t usable = tlsf_size(live_block(arena, hold, block)) - TLSF_HEADER;
    if (hold == HOLD_ANNOTATED)
        usable = annotated_size(block, usable);
    arena_unlock(arena, hold);
    return usable;
}

bool arena_resize_in_place(struct aligned_arena *arena, void *block, size_t align, size_t size)
{
    enum arena_hold hold = arena_lock(arena);
    if (UNLIKELY(hold == HOLD_FAILED))
        return false;
    struct tlsf_block *header = live_block(arena, hold, block);
    size_t earlier = tlsf_size(header);
    bool stays = arena_could_ever_serve(align, size) && is_aligned(block, align);
    if (stays) {
        /* Padding must not make a block that only shrinks, or just fits, need more room. */
        size_t padded = tlsf_size_for(size, align);
        size_t wanted = size + TLSF_HEADER <= earlier ? min_size(padded, earlier) : padded;
        stays = tlsf_resize_in_place(&arena->tlsf, header, wanted);
    }
    if (stays && hold == HOLD_ANNOTATED)
        annotate_resized(arena, block, annotated_size(block, earlier - TLSF_HEADER), size);
    add_live_bytes(arena, (uint64_t)tlsf_size(header) - earlier);
    arena_unlock(arena, hold);
    return stays;
}

bool arena_reset(struct aligned_arena *arena)
{
    enum arena_hold hold = arena_lock(arena);
    if (hold == HOLD_FAILED)
        return false;
    quick_clear(arena->quick);
    tlsf_clear(&arena->tlsf);
    if (hold == HOLD_ANNOTATED)
        annotate_arena_begins(arena);
    FOR_EACH_PIECE (piece, arena) {
        tlsf_add_pool(&arena->tlsf, arena_pool(arena, piece));
        if (hold == HOLD_ANNOTATED)
            annotate_forbidden(arena_pool(arena, piece).start, (size_t)piece->pool_size);
    }
    arena->live = (struct tlsf_census){0, 0};
    arena->peak_bytes = 0;
    arena_unlock(arena, hold);
    return true;
}

bool arena_measure(struct aligned_arena *arena, struct aligned_arena_stats *stats)
{
    enum arena_hold hold = arena_lock(arena);
    if (hold == HOLD_FAILED)
        return false;
    merge_quick_lists(arena);
    *stats = (struct aligned_arena_stats){
        .capacity_bytes = arena->capacity,
        .live_blocks = arena->live.blocks,
        .live_bytes = arena->live.bytes,
        .peak_bytes = arena->peak_bytes,
        .largest_free_bytes = max_size(tlsf_largest_free(&arena->tlsf), TLSF_HEADER) - TLSF_HEADER,
        .recoveries = arena->recoveries,
    };
    arena_unlock(arena, hold);
    return true;
}
