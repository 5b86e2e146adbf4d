#include "dispatch/standard.h"

ALWAYS_INLINE void *allocate_aligned(size_t size, size_t align, enum entry entry,
                                     const void *caller)
{
    return LIKELY(PEEK(routing.ignores_callers))
               ? dispatch_allocate(size, align, entry)
               : dispatch_for_caller(NULL, size, align, entry, caller);
}

void *standard_calloc_other(size_t size, const void *caller)
{
    if (UNLIKELY(!PEEK(routing.ignores_callers)))
        return dispatch_for_caller(NULL, size, 0, ENTRY_CALLOC, caller);
    void *block = NULL;
    if (size < ACQUIRE(routing.backend_below))
        block = backend.allocate_zeroed(1, max_size(size, MALLOC_ALIGN));
    return block ? block : dispatch_allocate_zeroed(size, 0, ENTRY_CALLOC);
}

/* Like glibc's, it leaves ENOMEM in errno too. */
int standard_posix_memalign_slowly(void **result, size_t align, size_t size, const void *caller)
{
    if (!is_power_of_two(align) || align < sizeof(void *))
        return EINVAL;
    void *block = allocate_aligned(size, align, ENTRY_POSIX_MEMALIGN, caller);
    if (!block)
        return ENOMEM;
    *result = block;
    return 0;
}

void *standard_memalign_slowly(size_t align, size_t size, enum entry entry, const void *caller)
{
    if (align > SIZE_MAX / 2 + 1)
        return standard_fail(EINVAL);
    if (UNLIKELY(!is_power_of_two(align)) && settings.diagnose)
        tracked_odd_alignment = align;
    return allocate_aligned(size, align <= 1 ? 1 : (size_t)2 << floor_log2(align - 1), entry,
                            caller);
}
