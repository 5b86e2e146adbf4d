#include "backend/libc.h"

#include "base/bits.h"
#include "base/os.h"

#include <limits.h>

static struct allocator libc;

struct allocator allocator_in(const struct object *library)
{
    return (struct allocator){
        .allocate = object_function(library, "malloc"),
        .release = object_function(library, "free"),
        .allocate_zeroed = object_function(library, "calloc"),
        .resize = object_function(library, "realloc"),
        .allocate_aligned = object_function(library, "memalign"),
        .usable_size = object_function(library, "malloc_usable_size"),
        .store_aligned = object_function(library, "posix_memalign"),
        .aligned_alloc = object_function(library, "aligned_alloc"),
        .trim = object_function(library, "malloc_trim"),
        .tune = object_function(library, "mallopt"),
        .meters = object_function(library, "mallinfo2"),
        .narrow_meters = object_function(library, "mallinfo"),
        .print_meters = object_function(library, "malloc_stats"),
        .print_xml = object_function(library, "malloc_info"),
    };
}

#ifdef __GLIBC__

/* Left alone, glibc raises its threshold for mapping a block once it has freed such a block. It
 * would then cut our regions from its own heaps, where they can neither go back nor be remapped. */
static void start(bool serves_only_the_heap)
{
    if (!serves_only_the_heap)
        return;
    libc.tune(M_MMAP_THRESHOLD, (int)(128 * KIB));
    libc.tune(M_MMAP_MAX, INT_MAX);
    libc.tune(M_ARENA_MAX, 1);
    libc.tune(M_PERTURB, 0);
    libc.tune(M_TOP_PAD, 0);
}

#else

static void *allocate_zeroed(size_t count, size_t size)
{
    void *block = libc.allocate(count * size);
    return block && os_zero(block, count * size) ? block : NULL;
}

static void start(bool serves_only_the_heap)
{
    (void)serves_only_the_heap;
}

#endif

const struct allocator *libc_allocator(void)
{
    static atomic_bool is_known;
    if (!is_known) {
        libc = allocator_in(objects_libc());
#ifndef __GLIBC__
        /* musl's calloc and memalign call malloc and aligned_alloc by name, and so reach ours. */
        libc.allocate_zeroed = allocate_zeroed;
        libc.allocate_aligned = libc.aligned_alloc;
#endif
        is_known = true;
    }
    return &libc;
}

struct backend_usage libc_usage(void)
{
    struct heap_meters meters = libc_allocator()->meters ? libc.meters() : (struct heap_meters){0};
    return (struct backend_usage){meters.in_use + meters.mapped, meters.arena + meters.mapped};
}

bool backend_load_libc(struct backend *table)
{
    libc_allocator();
    *table = (struct backend){
        .allocate = libc.allocate,
        .release = libc.release,
        .allocate_zeroed = libc.allocate_zeroed,
        .allocate_aligned = libc.allocate_aligned,
        .resize = libc.resize,
        .usable_size = libc.usable_size,
        .trim = libc.trim,
        .measure = libc_usage,
        .start = start,
        .is_anonymous = true,
        .maps_big_blocks = true,
    };
    return libc.allocate != NULL;
}
