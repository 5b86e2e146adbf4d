#include "runtime/libc_names.h"

#include "backend/libc.h"
#include "host/rebind.h"
#include "runtime/standard.h"
#include "runtime/startup.h"
#include "runtime/statistics.h"
#include "runtime/tuning.h"

static bool serves_this_call(void)
{
    /* A static program has no other malloc. */
    return (!backend_is_running && (startup_is_active() || startup_is_in_progress())) ||
           !objects_libc()->dynamic;
}

void *as_libc_malloc(size_t size)
{
    return serves_this_call() ? standard_malloc(size) : libc_allocator()->allocate(size);
}

void as_libc_free(void *block)
{
    if (serves_this_call() || dispatch_owns(block))
        standard_free(block);
    else
        libc_allocator()->release(block);
}

void *as_libc_calloc(size_t count, size_t size)
{
    return serves_this_call() ? standard_calloc(count, size)
                              : libc_allocator()->allocate_zeroed(count, size);
}

void *as_libc_realloc(void *block, size_t size)
{
    return serves_this_call() || dispatch_owns(block) ? standard_realloc(block, size)
                                                      : libc_allocator()->resize(block, size);
}

ALWAYS_INLINE void *aligned_block(size_t align, size_t size, enum entry entry)
{
    return serves_this_call() ? standard_memalign(align, size, entry)
                              : libc_allocator()->allocate_aligned(align, size);
}

void *as_libc_memalign(size_t align, size_t size)
{
    return aligned_block(align, size, ENTRY_MEMALIGN);
}

static void *as_libc_aligned_alloc(size_t align, size_t size)
{
    return aligned_block(align, size, ENTRY_ALIGNED_ALLOC);
}

static int as_libc_posix_memalign(void **result, size_t align, size_t size)
{
    return serves_this_call() ? standard_posix_memalign(result, align, size)
                              : libc_allocator()->store_aligned(result, align, size);
}

void *as_libc_valloc(size_t size)
{
    return aligned_block(os_page_size(), size, ENTRY_VALLOC);
}

void *as_libc_pvalloc(size_t size)
{
    return aligned_block(os_page_size(), standard_whole_pages(size), ENTRY_PVALLOC);
}

static size_t as_libc_usable_size(void *block)
{
    return serves_this_call() || dispatch_owns(block) ? standard_usable_size(block)
                                                      : libc_allocator()->usable_size(block);
}

static int as_libc_trim(size_t pad)
{
    return serves_this_call() ? dispatch_trim(pad) : libc_allocator()->trim(pad);
}

int as_libc_mallopt(int parameter, int value)
{
    if (serves_this_call())
        return tuning_set(parameter, value);
    return libc_allocator()->tune ? libc_allocator()->tune(parameter, value) : 0;
}

bool libc_names_redirect(void)
{
#ifdef __GLIBC__
    static const struct rebinding names[] = {
        {"malloc", as_libc_malloc},
        {"__libc_malloc", as_libc_malloc},
        {"free", as_libc_free},
        {"cfree", as_libc_free},
        {"__libc_free", as_libc_free},
        {"calloc", as_libc_calloc},
        {"__libc_calloc", as_libc_calloc},
        {"realloc", as_libc_realloc},
        {"__libc_realloc", as_libc_realloc},
        {"memalign", as_libc_memalign},
        {"__libc_memalign", as_libc_memalign},
        {"aligned_alloc", as_libc_aligned_alloc},
        {"posix_memalign", as_libc_posix_memalign},
        {"valloc", as_libc_valloc},
        {"__libc_valloc", as_libc_valloc},
        {"pvalloc", as_libc_pvalloc},
        {"__libc_pvalloc", as_libc_pvalloc},
        {"malloc_usable_size", as_libc_usable_size},
        {"malloc_trim", as_libc_trim},
        {"mallopt", as_libc_mallopt},
        {"mallinfo", statistics_read_narrow},
        {"mallinfo2", statistics_read},
        {"malloc_stats", statistics_print},
        {"malloc_info", statistics_print_xml},
    };
    libc_allocator();
    return rebind_definitions(objects_libc(), names, COUNT_OF(names));
#else
    /* musl has no RTLD_DEEPBIND, and its functions call each other by these names. */
    (void)as_libc_aligned_alloc, (void)as_libc_posix_memalign;
    (void)as_libc_usable_size, (void)as_libc_trim;
    return false;
#endif
}
