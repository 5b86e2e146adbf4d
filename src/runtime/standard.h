/* The standard functions, under names that nobody can replace. Each tries the fast path, then the
 * backend if the call is the backend's, and last the slow path. Where C libraries differ, they
 * follow the host's or are more lenient. */
#pragma once

#include "base/fail.h"
#include "base/os.h"
#include "dispatch/fast.h"
#include "dispatch/slow.h"
#include "modes/tracked/tracked.h"

/* The out-of-line halves, for calls that the inline paths miss. They start the library if need
 * be. */
void *standard_allocate_miss(size_t size, size_t align, enum entry entry, const void *caller);
void *standard_resize_miss(void *block, size_t size, size_t align, enum entry entry,
                           const void *caller);
void standard_free_miss(void *block);
int standard_posix_memalign_miss(void **result, size_t align, size_t size, const void *caller);
void *standard_memalign_miss(size_t align, size_t size, enum entry entry, const void *caller);
size_t standard_usable_size_miss(void *block);

ALWAYS_INLINE void *standard_malloc(size_t size)
{
    void *block = fast_allocate(&routing.standard, size, 1, true);
    if (LIKELY(block))
        return block;
    if (fast_goes_to_backend(size, true) && LIKELY(PEEK(routing.free_jump)))
        return backend.allocate(max_size(size, MALLOC_ALIGN));
    return standard_allocate_miss(size, 0, ENTRY_MALLOC, RETURN_ADDRESS());
}

ALWAYS_INLINE void standard_free(void *block)
{
    if (LIKELY(fast_free_small(&routing.standard, block)))
        return;
    void (*jump)(void *) = ACQUIRE(routing.free_jump);
    if (jump)
        jump(block);
    else
        standard_free_miss(block);
}

/* `align` is 0 for a plain call. */
ALWAYS_INLINE void *standard_zeroed(size_t size, size_t align, bool is_plain, enum entry entry,
                                    const void *caller)
{
    /* A bigger block may be zero already, which only the slow path knows. */
    void *block =
        fast_allocate_if(&routing.standard, size, is_plain ? 1 : align, is_plain, false, caller);
    if (LIKELY(block))
        return memset(block, 0, size);
    return standard_allocate_miss(size, align, entry, caller);
}

ALWAYS_INLINE void *standard_calloc(size_t count, size_t size)
{
    size_t total = 0;
    if (__builtin_mul_overflow(count, size, &total))
        return fail_with(ENOMEM);
    return standard_zeroed(total, 0, true, ENTRY_CALLOC, RETURN_ADDRESS());
}

ALWAYS_INLINE void *standard_realloc(void *old, size_t size)
{
    void *block = NULL;
    if (!old) {
        block = fast_allocate(&routing.standard, size, 1, true);
#ifdef __GLIBC__
    } else if (UNLIKELY(size == 0)) {
        standard_free_miss(old);
        return NULL;
#endif
    } else if (LIKELY(!fast_goes_to_backend(size, true))) {
        block = fast_resize(&routing.standard, old, size, 1, true, RETURN_ADDRESS());
    }
    return LIKELY(block) ? block
                         : standard_resize_miss(old, size, 0, ENTRY_REALLOC, RETURN_ADDRESS());
}

/* Returns NULL on a miss, which includes an alignment that is not a power of two. */
ALWAYS_INLINE void *standard_from_cache(const struct gate *gate, size_t size, size_t align)
{
    return LIKELY((align & (align - 1)) == 0) ? fast_allocate(gate, size, align, false) : NULL;
}

ALWAYS_INLINE int standard_posix_memalign(void **result, size_t align, size_t size)
{
    void *block = LIKELY(align >= sizeof(void *))
                      ? standard_from_cache(&routing.standard, size, align)
                      : NULL;
    if (UNLIKELY(!block))
        return standard_posix_memalign_miss(result, align, size, RETURN_ADDRESS());
    *result = block;
    return 0;
}

/* Rounds a bad alignment up, as glibc's memalign does, and its aligned_alloc did until 2.38. */
ALWAYS_INLINE void *standard_memalign(size_t align, size_t size, enum entry entry)
{
    void *block = standard_from_cache(&routing.standard, size, align);
    return LIKELY(block) ? block : standard_memalign_miss(align, size, entry, RETURN_ADDRESS());
}

/* Rounds up to whole pages, for pvalloc. On overflow gives SIZE_MAX, so that the allocation
 * fails. */
static inline size_t standard_whole_pages(size_t size)
{
    size_t page = os_page_size();
    return size > SIZE_MAX - page ? SIZE_MAX : round_up(max_size(size, 1), page);
}

ALWAYS_INLINE size_t standard_usable_size(void *block)
{
    size_t size_class = page_map_class(block);
    if (UNLIKELY(size_class < CLASS_FIRST || !PEEK(routing.classes_give_sizes)))
        return standard_usable_size_miss(block);
    UNPOISON(block, size_classes.bytes[size_class]);
    return size_classes.bytes[size_class];
}

/* Only --diagnose uses the size given to a sized free. The size cannot pick the class, because a
 * rule may have put the block in a bigger one. */
ALWAYS_INLINE void standard_check_sized_free(void *block, struct sized_free sized)
{
    if (UNLIKELY(settings.diagnose))
        tracked_check_sized_free(block, sized);
}
