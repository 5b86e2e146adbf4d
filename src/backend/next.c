/* The malloc that the program would have had without us, if that is not libc's: mimalloc, tcmalloc,
 * one of the user's own, or a wrapper such as heaptrack. It needs only malloc and free. */
#include "backend/libc.h"
#include "base/bits.h"

#include <errno.h>
#include <string.h>

static struct allocator next;

#define RUNNING(call)                                                                              \
    ({                                                                                             \
        backend_is_running++;                                                                      \
        __auto_type result = (call);                                                               \
        backend_is_running--;                                                                      \
        result;                                                                                    \
    })

static void *allocate(size_t size)
{
    return RUNNING(next.allocate(size));
}

static void release(void *block)
{
    backend_is_running++;
    next.release(block);
    backend_is_running--;
}

static void *allocate_zeroed(size_t count, size_t size)
{
    if (next.allocate_zeroed)
        return RUNNING(next.allocate_zeroed(count, size));
    void *block = allocate(count * size);
    return block ? memset(block, 0, count * size) : NULL;
}

static void *resize(void *block, size_t size)
{
    return RUNNING(next.resize(block, size));
}

static size_t usable_size(void *block)
{
    return RUNNING(next.usable_size(block));
}

static int trim(size_t pad)
{
    return RUNNING(next.trim(pad));
}

/* One of its aligned functions may call another by name, and that call comes back through us. So
 * each level of nesting takes the next one that it has. */
static void *allocate_aligned(size_t align, size_t size)
{
    static THREAD_LOCAL unsigned depth;
    unsigned skipped = depth++;
    void *block = NULL;
    if (next.allocate_aligned && skipped-- == 0)
        block = RUNNING(next.allocate_aligned(align, size));
    else if (next.store_aligned && skipped-- == 0)
        RUNNING(next.store_aligned(&block, align, size));
    else if (next.aligned_alloc && skipped == 0)
        block = RUNNING(next.aligned_alloc(align, round_up(size, align)));
    depth--;
    return block;
}

static struct backend_usage measure(void)
{
    if (next.meters) {
        struct heap_meters meters = RUNNING(next.meters());
        return (struct backend_usage){meters.in_use + meters.mapped, meters.arena + meters.mapped};
    }
    struct narrow_heap_meters meters = RUNNING(next.narrow_meters());
    size_t mapped = (unsigned)meters.mapped;
    return (struct backend_usage){(unsigned)meters.in_use + mapped,
                                  (unsigned)meters.arena + mapped};
}

static bool is_next_allocator(const struct object *object, void *context)
{
    bool *is_behind_us = context;
    if (object_is_libc(object))
        return true;
    bool was_behind_us = *is_behind_us;
    *is_behind_us |= object_is_this_copy(object);
    return was_behind_us && !object_is_libaligned(object) &&
           object_symbol(object, "malloc", NULL) && object_symbol(object, "free", NULL);
}

static bool is_a_way_to_libc(const char *name, const void *unused)
{
    (void)unused;
    static const char *const ways[] = {"dlsym", "dlvsym", "__libc_malloc", "__libc_calloc",
                                       "__libc_memalign"};
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        if (strcmp(name, ways[i]) == 0)
            return true;
    }
    return false;
}

/* Without us, the program would get libc's version of whatever a wrapper does not define. */
static void complete_from_libc(struct backend *table)
{
    const struct allocator *libc = libc_allocator();
    table->allocate_aligned =
        table->allocate_aligned ? table->allocate_aligned : libc->allocate_aligned;
    table->usable_size = table->usable_size ? table->usable_size : libc->usable_size;
    table->trim = table->trim ? table->trim : libc->trim;
    table->measure = table->measure ? table->measure : libc_usage;
}

bool backend_load_next(struct backend *table)
{
    struct object library = objects_find(is_next_allocator, &(bool){false});
    if (!library.dynamic || object_is_libc(&library))
        return false;
    if (object_symbol(&library, "mallocx", NULL) && backend_load_jemalloc(table)) {
        table->name = "jemalloc";
        return true;
    }
    next = allocator_in(&library);
    bool has_aligned = next.allocate_aligned || next.store_aligned || next.aligned_alloc;
    *table = (struct backend){
        .allocate = allocate,
        .allocate_zeroed = allocate_zeroed,
        .allocate_aligned = has_aligned ? allocate_aligned : NULL,
        .resize = next.resize ? resize : NULL,
        .usable_size = next.usable_size ? usable_size : NULL,
        .trim = next.trim ? trim : NULL,
        .measure = next.meters || next.narrow_meters ? measure : NULL,
        .records_calls = object_symbol(&library, "heaptrack_malloc", NULL) != NULL,
        .name = basename(library.path),
    };
    if (object_imports_any(&library, is_a_way_to_libc, NULL)) {
        table->release = backend_keeping_errno(release);
        if (next.resize)
            complete_from_libc(table);
    } else {
        /* It cannot come back to us through libc's names, so the fast paths call it directly. */
        table->allocate = next.allocate;
        table->release = backend_keeping_errno(next.release);
        table->library = library;
    }
    table->serves_plain_calls =
        table->resize && (table->usable_size || !objects_import("malloc_usable_size"));
    return true;
}
