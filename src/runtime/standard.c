#include "runtime/standard.h"

#include "dispatch/counted.h"
#include "runtime/startup.h"

static NOINLINE void *start_and_serve(void *old, size_t size, size_t align, enum entry entry,
                                      const void *caller)
{
    startup_run();
    return dispatch_serve(old, size, align, entry, caller);
}

#define SERVE_SLOWLY (LIKELY(startup_is_done()) ? dispatch_serve : start_and_serve)

/* Passes a plain call to the backend. If that fails, the slow path releases the heap's free memory
 * and retries. No rule matches a size that the backend serves, so the caller does not matter. */
static NOINLINE void *pass_on(size_t size, void *old, enum entry entry)
{
    KEEP_FRAME_POINTER();
    size_t bytes = max_size(size, MALLOC_ALIGN);
    void *block = NULL;
    if (old)
        block = backend.resize(old, bytes);
    else
        block = entry == ENTRY_CALLOC ? backend.allocate_zeroed(1, bytes) : backend.allocate(bytes);
    return LIKELY(block) ? block : dispatch_serve(old, size, 0, entry, NULL);
}

static NOINLINE void *allocate_slowly(size_t size, size_t align, enum entry entry,
                                      const void *caller)
{
    if (UNLIKELY(PEEK(routing.counts_calls)))
        return counted_allocate(size, align, entry, caller);
    return SERVE_SLOWLY(NULL, size, align, entry, caller);
}

void *standard_allocate_miss(size_t size, size_t align, enum entry entry, const void *caller)
{
    if (fast_goes_to_backend(size, align == 0))
        return pass_on(size, NULL, entry);
    if (!fast_is_large(size, align))
        return allocate_slowly(size, align, entry, caller);
    void *block = fast_allocate_large(size, align, entry_zeroes(entry));
    /* The large gate is open only if no rule names a library, so the caller does not matter. */
    return LIKELY(block) ? block : allocate_slowly(size, align, entry, NULL);
}

void *standard_resize_miss(void *block, size_t size, size_t align, enum entry entry,
                           const void *caller)
{
    if (!block)
        return standard_allocate_miss(size, align, entry, caller);
    size_t size_class = page_map_class(block);
    if (fast_goes_to_backend(size, align == 0)) {
        if (size_class == CLASS_NONE && ACQUIRE(routing.backend_free))
            return pass_on(size, block, entry);
    } else if (size_class != CLASS_NONE) {
        void *resized = fast_resize_large(block, size, align);
        if (resized)
            return resized;
    }
    if (UNLIKELY(PEEK(routing.counts_calls)))
        return counted_resize(block, size, align, entry, caller);
    return SERVE_SLOWLY(block, size, align, entry, caller);
}

static NOINLINE void free_slowly(void *block, size_t size_class)
{
    if (UNLIKELY(routing_has_fact(FACT_COUNTS)) && counted_free(size_class, block))
        return;
    startup_ensure();
    dispatch_free(block);
}

static NOINLINE void free_large(void *block)
{
    if (UNLIKELY(!heap_free_large(block)))
        free_slowly(block, CLASS_LARGE);
}

void standard_free_miss(void *block)
{
    if (!block)
        return;
    size_t size_class = page_map_class(block);
    void (*release)(void *) = size_class == CLASS_NONE ? ACQUIRE(routing.backend_free) : NULL;
    if (release)
        (heap_may_decay() ? dispatch_free_in_backend : release)(block);
    else if (size_class == CLASS_LARGE && PEEK(routing.frees_reach_heap))
        free_large(block);
    else if (size_class_divides(size_class, block) && PEEK(routing.frees_reach_heap))
        heap_free(block);
    else if (UNLIKELY(!fast_free(&routing.standard, size_class, block)))
        free_slowly(block, size_class);
}

/* Like glibc's, it leaves ENOMEM in errno too. */
int standard_posix_memalign_miss(void **result, size_t align, size_t size, const void *caller)
{
    if (!is_power_of_two(align) || align < sizeof(void *))
        return EINVAL;
    void *block = standard_allocate_miss(size, align, ENTRY_POSIX_MEMALIGN, caller);
    if (!block)
        return ENOMEM;
    *result = block;
    return 0;
}

void *standard_memalign_miss(size_t align, size_t size, enum entry entry, const void *caller)
{
    if (align > SIZE_MAX / 2 + 1)
        return fail_with(EINVAL);
    if (UNLIKELY(!is_power_of_two(align)))
        tracked_odd_alignment = align;
    return standard_allocate_miss(size, align <= 1 ? 1 : (size_t)2 << floor_log2(align - 1), entry,
                                  caller);
}

size_t standard_usable_size_miss(void *block)
{
    size_t size_class = page_map_class(block);
    if (PEEK(routing.standard.frees) != 0 && fast_is_live_small_block(size_class, block)) {
        UNPOISON(block, size_classes.bytes[size_class]);
        return size_classes.bytes[size_class];
    }
    startup_ensure();
    return dispatch_usable_size(block);
}
