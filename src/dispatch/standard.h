/* The standard functions, under names that nobody can replace. Where C libraries differ, they
 * follow the host's or are more lenient. */
#pragma once

#include "base/os.h"
#include "dispatch/fast.h"

#include <errno.h>

static COLD __attribute__((unused)) void *standard_fail(int error)
{
    errno = error;
    return NULL;
}

void *standard_calloc_other(size_t size, const void *caller);
int standard_posix_memalign_slowly(void **result, size_t align, size_t size, const void *caller);
void *standard_memalign_slowly(size_t align, size_t size, enum entry entry, const void *caller);

ALWAYS_INLINE void *standard_calloc(size_t count, size_t size)
{
    size_t total = 0;
    if (__builtin_mul_overflow(count, size, &total))
        return standard_fail(ENOMEM);
    void *block = dispatch_plain_from_cache(total, PEEK(routing.malloc_below));
    return LIKELY(block) ? memset(block, 0, total) : standard_calloc_other(total, RETURN_ADDRESS());
}

ALWAYS_INLINE void *standard_realloc(void *block, size_t size)
{
    if (!block) {
        void *fresh = dispatch_plain_from_cache(size, PEEK(routing.malloc_below));
        if (LIKELY(fresh))
            return fresh;
    }
#ifdef __GLIBC__
    if (UNLIKELY(size == 0) && block) {
        dispatch_free_other(block);
        return NULL;
    }
#endif
    if (UNLIKELY(!PEEK(routing.ignores_callers)))
        return dispatch_for_caller(block, size, 0, ENTRY_REALLOC, RETURN_ADDRESS());
    return dispatch_resize(block, size, 0, ENTRY_REALLOC);
}

ALWAYS_INLINE int standard_posix_memalign(void **result, size_t align, size_t size)
{
    if (LIKELY((align & (align - 1)) == 0 && align >= sizeof(void *))) {
        void *block = dispatch_from_cache(size, align);
        if (LIKELY(block)) {
            *result = block;
            return 0;
        }
    }
    return standard_posix_memalign_slowly(result, align, size, RETURN_ADDRESS());
}

/* Rounds a bad alignment up, as glibc's memalign does, and its aligned_alloc did until 2.38. */
ALWAYS_INLINE void *standard_memalign(size_t align, size_t size, enum entry entry)
{
    /* Alignment 0 passes this test, and then misses the cache. */
    void *block = LIKELY((align & (align - 1)) == 0) ? dispatch_from_cache(size, align) : NULL;
    return LIKELY(block) ? block : standard_memalign_slowly(align, size, entry, RETURN_ADDRESS());
}

/* The size that pvalloc gives. It is an impossible one if rounding would overflow. */
static inline size_t standard_whole_pages(size_t size)
{
    size_t page = os_page_size();
    return size > SIZE_MAX - page ? SIZE_MAX : round_up(max_size(size, 1), page);
}

ALWAYS_INLINE size_t standard_usable_size(void *block)
{
    size_t size_class = page_map_class(block);
    if (UNLIKELY(size_class < CLASS_FIRST || !PEEK(routing.classes_give_sizes)))
        return dispatch_usable_size(block);
    UNPOISON(block, size_classes.bytes[size_class]);
    return size_classes.bytes[size_class];
}
