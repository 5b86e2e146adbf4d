#include "dispatch/standard.h"

void *standard_calloc_other(size_t size)
{
    void *block = NULL;
    if (size < ACQUIRE(routing.backend_below))
        block = backend.allocate_zeroed(1, max_size(size, MALLOC_ALIGN));
    return block ? block : dispatch_allocate_zeroed(size, 0, ENTRY_CALLOC);
}

/* Like glibc's, it leaves ENOMEM in errno too. */
int standard_posix_memalign_slowly(void **result, size_t align, size_t size)
{
    if (!is_power_of_two(align) || align < sizeof(void *))
        return EINVAL;
    void *block = dispatch_allocate(size, align, ENTRY_POSIX_MEMALIGN);
    if (!block)
        return ENOMEM;
    *result = block;
    return 0;
}

void *standard_memalign_slowly(size_t align, size_t size, enum entry entry)
{
    if (align > SIZE_MAX / 2 + 1)
        return standard_fail(EINVAL);
    if (UNLIKELY(settings.diagnose) && !is_power_of_two(align))
        tracked_odd_alignment = align;
    return dispatch_allocate(size, align <= 1 ? 1 : (size_t)2 << floor_log2(align - 1), entry);
}
