#include "api/arena_memory.h"

#include "api/link.h"
#include "arena/annotate.h"
#include "arena/sources.h"
#include "base/fail.h"

#include <string.h>
#include <sys/mman.h>

#define GROWTH_MIN (64 * KIB)

/* ---- Registering ---- */

static struct arena_range range_of(aligned_arena *arena, void *memory, size_t size)
{
    static const struct arena_functions functions = {arena_free, arena_reallocate,
                                                     arena_usable_size};
    return (struct arena_range){(uintptr_t)memory, (uintptr_t)memory + size, arena, &functions};
}

bool arena_register(aligned_arena *arena, void *memory, size_t size, bool is_another_handle)
{
    struct arena_range range = range_of(arena, memory, size);
    if (!link_services()->add_arena_range(&range, is_another_handle))
        return false;
    annotate_may_hold_pointers(memory, size, true);
    return true;
}

bool arena_extend(aligned_arena *arena, void *memory, size_t size, bool is_from_source)
{
    if (!arena_register(arena, memory, size, false))
        return false;
    arena_add(arena, memory, size, is_from_source);
    return true;
}

void arena_forget_inner_arenas(aligned_arena *arena)
{
    if (arena->kind == ARENA_SHARED)
        return;
    FOR_EACH_PIECE (piece, arena) {
        struct arena_range range =
            range_of(arena, tlsf_at(&arena->tlsf, piece->memory), (size_t)piece->size);
        link_services()->add_arena_range(&range, false);
    }
}

/* ---- Sources ---- */

static void release(const struct aligned_source *source, void *memory, size_t size)
{
    if (source->release)
        source->release(source->context, memory, size);
}

/* Settles for less than it would like, down to `*size`. Sets that to what it got. */
static void *obtain(const struct aligned_source *source, size_t *size, size_t liked)
{
    size_t unit = source_unit(source);
    size_t needed = round_up(*size, unit);
    for (size_t asked = max_size(liked, needed);; asked = max_size(asked / 4, needed)) {
        *size = round_up(asked, unit);
        void *memory = source->obtain(source->context, *size);
        if (memory && memory != MAP_FAILED)
            return memory;
        if (*size == needed)
            break;
    }
    source_explain_refusal(source, needed);
    return NULL;
}

aligned_arena *arena_start_from(const struct aligned_source *source)
{
    size_t size = ARENA_SIZE_MIN;
    void *memory = obtain(source, &size, GROWTH_MIN);
    if (!memory)
        return NULL;
    if (arena_register(arena_in(memory), memory, size, false))
        return arena_format(memory, size, ARENA_PRIVATE, source);
    release(source, memory, size);
    return NULL;
}

void arena_end(aligned_arena *arena)
{
    struct aligned_source source = {0};
    bool is_shared = arena->kind == ARENA_SHARED;
    if (!is_shared)
        source = arena->source;
    bool is_annotated = arena->kind == ARENA_ANNOTATED;
    if (is_annotated)
        annotate_arena_ends(arena);
    /* The arena's own records lie in its oldest piece, which goes last. */
    for (struct piece *next = arena_piece(arena, arena->newest_piece); next;) {
        struct piece piece = *next;
        void *memory = tlsf_at(&arena->tlsf, piece.memory);
        next = arena_piece(arena, piece.older);
        struct arena_range range = range_of(arena, memory, (size_t)piece.size);
        link_services()->remove_arena_range(&range);
        /* The process may have had other handles of a shared one. */
        if (!is_shared)
            annotate_may_hold_pointers(memory, (size_t)piece.size, false);
        if (is_annotated)
            annotate_allowed(memory, (size_t)piece.size);
        if (piece.is_from_source)
            release(&source, memory, (size_t)piece.size);
    }
}

/* ---- Serving ---- */

void *arena_grow_and_allocate(aligned_arena *arena, size_t align, size_t size)
{
    if (!arena_can_grow(arena) || !arena_could_ever_serve(align, size))
        return NULL;
    int saved_errno = errno;
    /* Another thread may take the new memory first. */
    for (;;) {
        size_t obtained = arena_piece_size_for(size, align);
        size_t liked =
            max_size((size_t)__atomic_load_n(&arena->capacity, __ATOMIC_RELAXED) / 4, GROWTH_MIN);
        void *memory = obtain(&arena->source, &obtained, liked);
        if (!memory)
            return fail_with(ENOMEM);
        if (!arena_extend(arena, memory, obtained, true)) {
            release(&arena->source, memory, obtained);
            return fail_with(ENOMEM);
        }
        errno = saved_errno;
        void *block = arena_allocate(arena, align, size);
        if (block)
            return block;
    }
}

void *arena_reallocate(aligned_arena *arena, void *block, size_t align, size_t size)
{
    if (block && arena_resize_in_place(arena, block, align, size))
        return block;
    int saved_errno = errno;
    void *moved = arena_serve(arena, align, size);
    if (moved && block) {
        memcpy(moved, block, min_size(arena_usable_size(arena, block), size));
        arena_free(arena, block);
    } else if (block && arena_resize_in_place(arena, block, align, size)) {
        /* The failed search merged the quick lists, which freed the room after the block. */
        errno = saved_errno;
        return block;
    }
    return moved;
}
