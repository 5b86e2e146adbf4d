/* The functions of aligned_arena.h, but for malloc_addblock. */
#include "aligned_arena.h"

#include "api/any_block.h"
#include "api/arena_memory.h"
#include "api/link.h"
#include "arena/annotate.h"
#include "arena/quick.h"
#include "arena/shared.h"
#include "arena/sources.h"
#include "base/fail.h"
#include "base/message.h"
#include "runtime/standard.h"

static aligned_arena main_arena = {.kind = ARENA_MAIN};

/* ---- Arenas ---- */

static int refuse(int error)
{
    errno = error;
    return error;
}

static bool is_memory(const void *memory, size_t size, size_t least)
{
    return memory && size >= least && size <= TLSF_SIZE_MAX && (uintptr_t)memory + size > size;
}

EXPORT aligned_arena *aligned_arena_create(void *memory, size_t size, unsigned flags)
{
    if (!is_memory(memory, size, ARENA_SIZE_MIN) || (flags & ~ALIGNED_ARENA_SHARED))
        return fail_with(EINVAL);
    if (!arena_register(arena_in(memory), memory, size, false))
        return fail_with(ENOMEM);
    return arena_format(memory, size, flags ? ARENA_SHARED : ARENA_PRIVATE, NULL);
}

EXPORT aligned_arena *aligned_arena_attach(void *memory, size_t size)
{
    int error = is_memory(memory, size, ARENA_SIZE_MIN) ? shared_check(memory, size) : EINVAL;
    if (error != 0)
        return fail_with(error);
    /* The mapping may be longer than the arena. */
    aligned_arena *arena = arena_in(memory);
    const struct piece *piece = arena_piece(arena, arena->newest_piece);
    return arena_register(arena, tlsf_at(&arena->tlsf, piece->memory), (size_t)piece->size, true)
               ? arena
               : fail_with(ENOMEM);
}

EXPORT aligned_arena *aligned_arena_from(const struct aligned_source *source)
{
    if (!source || source->size < sizeof *source || !source->obtain)
        return fail_with(EINVAL);
    aligned_arena *arena = arena_start_from(source);
    return arena ? arena : fail_with(ENOMEM);
}

EXPORT const struct aligned_source *aligned_source_locked(void)
{
    return &locked_source;
}

EXPORT const struct aligned_source *aligned_source_huge_pages(void)
{
    return &huge_page_source;
}

EXPORT aligned_arena *aligned_arena_main(void)
{
    return &main_arena;
}

EXPORT int aligned_arena_add(aligned_arena *arena, void *memory, size_t size)
{
    if (!arena || arena->kind == ARENA_SHARED || arena == &main_arena ||
        !is_memory(memory, size, ARENA_PIECE_MIN) || arena_overlaps(arena, memory, size))
        return refuse(EINVAL);
    return arena_extend(arena, memory, size, false) ? 0 : refuse(ENOMEM);
}

EXPORT void aligned_arena_destroy(aligned_arena *arena)
{
    if (arena && arena != &main_arena)
        arena_end(arena);
}

EXPORT int aligned_arena_reset(aligned_arena *arena)
{
    if (!arena || arena == &main_arena)
        return refuse(EINVAL);
    arena_forget_inner_arenas(arena);
    return arena_reset(arena) ? 0 : refuse(ENOTRECOVERABLE);
}

EXPORT int aligned_arena_get_stats(aligned_arena *arena, struct aligned_arena_stats *stats,
                                   size_t size)
{
    struct aligned_arena_stats whole;
    if (!arena || !stats || size < sizeof stats->size)
        return refuse(EINVAL);
    if (arena == &main_arena)
        return refuse(ENOTSUP);
    if (!arena_measure(arena, &whole))
        return refuse(ENOTRECOVERABLE);
    whole.size = min_size(size, sizeof whole);
    memset(stats, 0, size);
    memcpy(stats, &whole, (size_t)whole.size);
    annotate_written(stats, size);
    return 0;
}

/* ---- Blocks ---- */

/* Not inlined, so that the fast paths need no stack frame. */
static NOINLINE void *allocate_slowly(aligned_arena *arena, size_t align, size_t size,
                                      const void *caller)
{
    if (UNLIKELY(!arena || !is_valid_request(align, size)))
        return fail_with(EINVAL);
    return arena == &main_arena
               ? link_services()->serve_main_arena(NULL, size, align, ENTRY_ALIGNED_MALLOC, caller)
               : arena_serve(arena, align, size);
}

ALWAYS_INLINE void *allocate(aligned_arena *arena, size_t align, size_t size)
{
    void *block = NULL;
    if (arena == &main_arena)
        block = standard_from_cache(&routing.main_arena, size, align);
    else if (LIKELY(arena))
        block = arena_allocate_quickly(arena, align, size);
    return LIKELY(block) ? block : allocate_slowly(arena, align, size, RETURN_ADDRESS());
}

EXPORT void *aligned_arena_malloc(aligned_arena *arena, size_t align, size_t size)
{
    return allocate(arena, align, size);
}

EXPORT void *aligned_arena_calloc(aligned_arena *arena, size_t align, size_t count, size_t size)
{
    size_t total = array_size(count, size);
    if (!is_valid_request(align, total))
        return fail_with(EINVAL);
    if (arena == &main_arena && total > SMALL_MAX)
        return link_services()->serve_main_arena(NULL, total, align, ENTRY_ALIGNED_CALLOC,
                                                 RETURN_ADDRESS());
    void *block = allocate(arena, align, total);
    return block ? memset(block, 0, total) : NULL;
}

EXPORT void *aligned_arena_realloc(aligned_arena *arena, void *ptr, size_t align, size_t size)
{
    if (!arena || !is_valid_request(align, size))
        return fail_with(EINVAL);
    return arena == &main_arena ? link_services()->serve_main_arena(
                                      ptr, size, align, ENTRY_ALIGNED_REALLOC, RETURN_ADDRESS())
                                : arena_reallocate(arena, ptr, align, size);
}

static NOINLINE void free_slowly(aligned_arena *arena, void *block)
{
    if (block && !arena)
        message_abort("aligned_arena_free with no arena", block);
    if (block)
        arena_free(arena, block);
}

EXPORT void aligned_arena_free(aligned_arena *arena, void *ptr)
{
    if (arena == &main_arena)
        any_block_free(ptr);
    else if (UNLIKELY(!arena || !arena_free_quickly(arena, ptr)))
        free_slowly(arena, ptr);
}
