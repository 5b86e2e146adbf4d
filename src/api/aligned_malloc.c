/* The functions of aligned_malloc.h. They allocate through the process's standard functions,
 * whoever provides those, so that free accepts their blocks. */
#define ALIGNED_NO_MACROS
#include "aligned_malloc.h"

#include "api/link.h"
#include "base/bits.h"
#include "base/compiler.h"
#include "base/os.h"
#include "base/standard.h"
#include "dispatch/fast.h"

#include <errno.h>
#include <string.h>

static void *fail(int error)
{
    errno = error;
    return NULL;
}

static NOINLINE void *allocate_slowly(size_t align, size_t size)
{
    if (!is_power_of_two(align) || size == 0)
        return fail(EINVAL);
    if (align > PTRDIFF_MAX || size > PTRDIFF_MAX - align)
        return fail(ENOMEM);
    /* Two copies of the library can be loaded. Only the one that serves malloc keeps statistics. */
    const struct services *services = link_to_serving_copy();
    if (services)
        services->announce_aligned_malloc();
    void *block = memalign(align, size);
    return block ? block : fail(ENOMEM);
}

/* The fast path of delete is open only if this copy is the process's malloc, and nothing wraps it.
 * Then there is no need to go through the standard functions. */
EXPORT void *aligned_malloc(size_t align, size_t size)
{
    bool may_use_cache = PEEK(routing.delete_window) != 0 && (align & (align - 1)) == 0;
    void *block = LIKELY(may_use_cache) ? dispatch_from_cache(size, align) : NULL;
    return LIKELY(block) ? block : allocate_slowly(align, size);
}

EXPORT void aligned_free(void *ptr)
{
    if (UNLIKELY(!dispatch_push_small(ptr, PEEK(routing.delete_window))))
        free(ptr);
}

EXPORT void *aligned_calloc(size_t align, size_t count, size_t size)
{
    size_t total = 0;
    if (!is_power_of_two(align) || count == 0 || size == 0)
        return fail(EINVAL);
    if (__builtin_mul_overflow(count, size, &total))
        return fail(ENOMEM);
    const struct services *services = link_to_serving_copy();
    if (services)
        return services->allocate_zeroed(align, total);
    void *block = aligned_malloc(align, total);
    if (block)
        os_zero(block, total);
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
    void *block = size > usable && size < roomy ? aligned_malloc(align, roomy) : NULL;
    if (!block)
        block = aligned_malloc(align, size);
    if (block && old) {
        memcpy(block, old, min_size(usable, size));
        free(old);
    }
    return block;
}

EXPORT void *aligned_realloc(void *ptr, size_t align, size_t size)
{
    if (!is_power_of_two(align) || size == 0)
        return fail(EINVAL);
    const struct services *services = link_to_serving_copy();
    return services ? services->reallocate(ptr, align, size) : reallocate_by_copy(ptr, align, size);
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
