#include "api/process_heap.h"

#include "api/link.h"
#include "api/request.h"
#include "base/os.h"
#include "base/standard.h"

#include <string.h>

void *process_allocate(size_t align, size_t size)
{
    if (align > PTRDIFF_MAX || size > PTRDIFF_MAX - align)
        return fail_with(ENOMEM);
    /* Two copies of the library can be loaded. Only the one that serves malloc keeps statistics. */
    const struct services *services = link_to_serving_copy();
    if (services)
        services->announce_aligned_malloc();
    void *block = memalign(align, size);
    return block ? block : fail_with(ENOMEM);
}

void *process_allocate_zeroed(size_t align, size_t size)
{
    const struct services *services = link_to_serving_copy();
    if (services)
        return services->allocate_zeroed(align, size);
    void *block = process_allocate(align, size);
    if (block)
        os_zero(block, size);
    return block;
}

/* Another allocator's realloc may lose the alignment, and the old block with it. */
static void *reallocate_by_copy(void *old, size_t align, size_t size)
{
    size_t usable = old ? malloc_usable_size(old) : 0;
    if (size <= usable && size >= usable / 2 && is_aligned(old, align))
        return old;
    /* Room to spare keeps growth in small steps from copying at every step. */
    size_t roomy = usable + usable / 4;
    void *block = size > usable && size < roomy ? process_allocate(align, roomy) : NULL;
    if (!block)
        block = process_allocate(align, size);
    if (block && old) {
        memcpy(block, old, min_size(usable, size));
        free(old);
    }
    return block;
}

void *process_reallocate(void *block, size_t align, size_t size)
{
    const struct services *services = link_to_serving_copy();
    return services ? services->reallocate(block, align, size)
                    : reallocate_by_copy(block, align, size);
}
