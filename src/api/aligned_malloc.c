/* The functions of aligned_malloc.h. They draw from the process's heap, or from the blocks that
 * malloc_addblock was given. */
#define ALIGNED_NO_MACROS
#include "aligned_malloc.h"

#include "api/arena_memory.h"
#include "api/link.h"
#include "api/main_arena.h"
#include "api/process_heap.h"
#include "api/request.h"
#include "base/message.h"
#include "base/standard.h"
#include "dispatch/arenas.h"

/* NULL until malloc_addblock is called. */
static aligned_arena *_Atomic added;

static void start_added_arena(void)
{
    static struct arena_records records;
    arena_format_records(&records);
    added = &records.arena;
}

static const char *why_refused(const void *memory, size_t size, int error)
{
    if (error == ENOMEM)
        return "there is no memory left to keep track of it";
    if (!memory || size > TLSF_SIZE_MAX)
        return "that is no memory";
    return size < ARENA_PIECE_MIN ? "the least is 128 bytes"
                                  : "it overlaps a block that was added before";
}

EXPORT void malloc_addblock(void *memory, size_t size)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_added_arena);
    int error = aligned_arena_add(added, memory, size);
    if (error != 0)
        message_warn("malloc_addblock: ignoring %zu bytes at %p: %s", size, memory,
                     why_refused(memory, size, error));
}

static NOINLINE void *allocate_slowly(size_t align, size_t size, const void *caller)
{
    if (!is_valid_request(align, size))
        return fail_with(EINVAL);
    return added ? arena_serve(added, align, size) : process_allocate(align, size, caller);
}

/* The fast path of delete is open only if this copy is the process's malloc, and nothing wraps it.
 * Then there is no need to go through the standard functions. */
EXPORT void *aligned_malloc(size_t align, size_t size)
{
    bool may_use_cache =
        PEEK(routing.delete_window) != 0 && !LOAD_RELAXED(added) && (align & (align - 1)) == 0;
    void *block = LIKELY(may_use_cache) ? dispatch_from_cache(size, align) : NULL;
    return LIKELY(block) ? block : allocate_slowly(align, size, RETURN_ADDRESS());
}

EXPORT void aligned_free(void *ptr)
{
    main_arena_free(ptr);
}

EXPORT void *aligned_calloc(size_t align, size_t count, size_t size)
{
    if (added)
        return aligned_arena_calloc(added, align, count, size);
    size_t total = array_size(count, size);
    if (!is_valid_request(align, total))
        return fail_with(EINVAL);
    return total == SIZE_MAX ? fail_with(ENOMEM)
                             : process_allocate_zeroed(align, total, RETURN_ADDRESS());
}

static void *move_to_added_blocks(void *old, size_t align, size_t size)
{
    void *block = arena_serve(added, align, size);
    if (block && old) {
        size_t usable = main_arena_has_own(old) ? heap_live_size(old) : malloc_usable_size(old);
        memcpy(block, old, min_size(usable, size));
        main_arena_free(old);
    }
    return block;
}

EXPORT void *aligned_realloc(void *ptr, size_t align, size_t size)
{
    struct arena_range owner;
    if (!is_valid_request(align, size))
        return fail_with(EINVAL);
    if (dispatch_find_arena(ptr, &owner))
        return owner.functions->reallocate(owner.arena, ptr, align, size);
    if (UNLIKELY(added) && !arena_is_known_to_serving_copy(ptr))
        return move_to_added_blocks(ptr, align, size);
    return (main_arena_has_own(ptr) ? main_arena_reallocate : process_reallocate)(ptr, align, size,
                                                                                  RETURN_ADDRESS());
}

EXPORT int aligned_store_block(void **memptr, size_t alignment, size_t size)
{
    if (LIKELY(!added && PEEK(routing.aligned_below) != 0))
        return posix_memalign(memptr, alignment, size);
    if (!added)
        return process_posix_memalign(memptr, alignment, size, RETURN_ADDRESS());
    if (!is_power_of_two(alignment))
        return EINVAL;
    void *block = arena_serve(added, alignment, max_size(size, 1));
    if (block)
        *memptr = block;
    return block ? 0 : ENOMEM;
}

EXPORT int aligned_get_stats(struct aligned_stats *stats, size_t size)
{
    if (!stats || size < sizeof stats->size)
        return EINVAL;
    const struct services *services = link_to_serving_copy();
    if (!services)
        return ENOTSUP;
    services->get_stats(stats, size);
    return 0;
}
