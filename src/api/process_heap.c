#include "api/process_heap.h"

#include "api/link.h"
#include "api/request.h"
#include "base/entry.h"
#include "base/os.h"
#include "base/standard.h"

#include <string.h>

/* False if the serving copy has no use for it. */
static bool announce(const struct services *services, enum entry entry, const void *caller)
{
    bool is_wanted = services && services->size > offsetof(struct services, announce_caller) &&
                     services->announce_caller;
    if (is_wanted)
        services->announce_caller(entry, caller);
    return is_wanted;
}

int process_posix_memalign(void **result, size_t align, size_t size, const void *caller)
{
    /* A call that is refused would leave its announcement to the next. */
    if (is_power_of_two(align) && align >= sizeof(void *))
        announce(link_to_serving_copy(), ENTRY_POSIX_MEMALIGN, caller);
    return posix_memalign(result, align, size);
}

void *process_allocate(size_t align, size_t size, const void *caller)
{
    if (align > PTRDIFF_MAX || size > PTRDIFF_MAX - align)
        return fail_with(ENOMEM);
    /* Two copies of the library can be loaded. Only the one that serves malloc keeps statistics. */
    const struct services *services = link_to_serving_copy();
    if (services && !announce(services, ENTRY_ALIGNED_MALLOC, caller))
        services->announce_aligned_malloc();
    void *block = memalign(align, size);
    return block ? block : fail_with(ENOMEM);
}

void *process_allocate_zeroed(size_t align, size_t size, const void *caller)
{
    const struct services *services = link_to_serving_copy();
    announce(services, ENTRY_ALIGNED_CALLOC, caller);
    if (services)
        return services->allocate_zeroed(align, size);
    void *block = process_allocate(align, size, caller);
    if (block)
        os_zero(block, size);
    return block;
}

/* Another allocator's realloc may lose the alignment, and the old block with it. */
static void *reallocate_by_copy(void *old, size_t align, size_t size, const void *caller)
{
    size_t usable = old ? malloc_usable_size(old) : 0;
    if (size <= usable && size >= usable / 2 && is_aligned(old, align))
        return old;
    /* Room to spare keeps growth in small steps from copying at every step. */
    size_t roomy = usable + usable / 4;
    void *block = size > usable && size < roomy ? process_allocate(align, roomy, caller) : NULL;
    if (!block)
        block = process_allocate(align, size, caller);
    if (block && old) {
        memcpy(block, old, min_size(usable, size));
        free(old);
    }
    return block;
}

void *process_reallocate(void *block, size_t align, size_t size, const void *caller)
{
    const struct services *services = link_to_serving_copy();
    announce(services, ENTRY_ALIGNED_REALLOC, caller);
    return services ? services->reallocate(block, align, size)
                    : reallocate_by_copy(block, align, size, caller);
}
