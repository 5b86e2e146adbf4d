/* The standard functions that reach the allocator itself. Where C libraries differ, they follow
 * the host's or are more lenient. */
#include "backend/backend.h"
#include "base/standard.h"
#include "dispatch/fast.h"

#include <errno.h>
#include <string.h>

/* Starting each fast path on a cache line keeps its speed from varying with unrelated edits. */
#define HOT_EXPORT EXPORT CACHE_ALIGNED

static COLD void *fail(int error)
{
    errno = error;
    return NULL;
}

/* Not a tail call: if the backend fails, the slow path frees what the heap keeps and retries. */
ALWAYS_INLINE void *malloc_from_backend(size_t size)
{
    void *block = backend.allocate(max_size(size, MALLOC_ALIGN));
    return LIKELY(block) ? block : dispatch_allocate(size, 0, ENTRY_MALLOC);
}

HOT_EXPORT void *malloc(size_t size)
{
    if (dispatch_is_for_backend(size))
        return malloc_from_backend(size);
    void *block = dispatch_from_cache(size, 1);
    return LIKELY(block) ? block : dispatch_allocate(size, 0, ENTRY_MALLOC);
}

HOT_EXPORT void free(void *block)
{
    dispatch_free(block);
}

HOT_EXPORT void *calloc(size_t count, size_t size)
{
    size_t total = 0;
    if (__builtin_mul_overflow(count, size, &total))
        return fail(ENOMEM);
    void *block = NULL;
    if (dispatch_is_for_backend(total)) {
        block = backend.allocate_zeroed(1, max_size(total, MALLOC_ALIGN));
    } else if (total < HEAP_LAZY_ZERO_MIN) {
        block = dispatch_from_cache(total, 1);
        if (LIKELY(block))
            return memset(block, 0, total);
    }
    return block ? block : dispatch_allocate_zeroed(total, 0, ENTRY_CALLOC);
}

HOT_EXPORT void *realloc(void *block, size_t size)
{
#ifdef __GLIBC__
    if (size == 0 && block) {
        dispatch_free(block);
        return NULL;
    }
#endif
    void *resized = NULL;
    if (dispatch_is_for_backend(size)) {
        if (page_map_class(block) == CLASS_NONE)
            resized = backend.resize(block, max_size(size, MALLOC_ALIGN));
    } else if (!block) {
        resized = dispatch_from_cache(size, 1);
    }
    return resized ? resized : dispatch_reallocate(block, size, 0, ENTRY_REALLOC);
}

static NOINLINE int posix_memalign_slowly(void **result, size_t align, size_t size)
{
    if (!is_power_of_two(align) || align < sizeof(void *))
        return EINVAL;
    int saved_errno = errno;
    void *block = dispatch_allocate(size, align, ENTRY_POSIX_MEMALIGN);
    errno = saved_errno;
    if (!block)
        return ENOMEM;
    *result = block;
    return 0;
}

HOT_EXPORT int posix_memalign(void **result, size_t align, size_t size)
{
    if (LIKELY((align & (align - 1)) == 0 && align >= sizeof(void *))) {
        void *block = dispatch_from_cache(size, align);
        if (LIKELY(block)) {
            *result = block;
            return 0;
        }
    }
    return posix_memalign_slowly(result, align, size);
}

static NOINLINE void *memalign_slowly(size_t align, size_t size, enum entry entry)
{
    if (align > SIZE_MAX / 2 + 1)
        return fail(EINVAL);
    return dispatch_allocate(size, align <= 1 ? 1 : (size_t)2 << floor_log2(align - 1), entry);
}

/* Rounds a bad alignment up, as glibc's memalign does, and its aligned_alloc did until 2.38. */
ALWAYS_INLINE void *lenient_memalign(size_t align, size_t size, enum entry entry)
{
    /* Alignment 0 passes this test, and then misses the cache. */
    void *block = LIKELY((align & (align - 1)) == 0) ? dispatch_from_cache(size, align) : NULL;
    return LIKELY(block) ? block : memalign_slowly(align, size, entry);
}

HOT_EXPORT void *memalign(size_t align, size_t size)
{
    return lenient_memalign(align, size, ENTRY_MEMALIGN);
}

HOT_EXPORT void *aligned_alloc(size_t align, size_t size)
{
    return lenient_memalign(align, size, ENTRY_ALIGNED_ALLOC);
}

EXPORT size_t malloc_usable_size(void *block)
{
    return dispatch_usable_size(block);
}

EXPORT int malloc_trim(size_t pad)
{
    return dispatch_trim(pad);
}
