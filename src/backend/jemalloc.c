/* The system's jemalloc, if something has loaded it. It cannot be dlopened: its static TLS is too
 * big. Its stable interface is declared here, so that the build does not need its header. */
#include "backend/backend.h"

#include "base/bits.h"

#define WEAK __attribute__((weak, visibility("default")))
WEAK void *mallocx(size_t size, int flags);
WEAK void *rallocx(void *block, size_t size, int flags);
WEAK size_t sallocx(const void *block, int flags);
WEAK void dallocx(void *block, int flags);
WEAK int mallctl(const char *name, void *old, size_t *old_size, void *value, size_t value_size);

enum { MALLOCX_ZERO = 0x40, MALLOCX_TCACHE_NONE = 1 << 8, MALLOCX_ARENA_0 = 1 << 20 };

static void *allocate(size_t size)
{
    return mallocx(size, 0);
}

static void *allocate_zeroed(size_t count, size_t size)
{
    return mallocx(count * size, MALLOCX_ZERO);
}

static void *allocate_aligned(size_t align, size_t size)
{
    return mallocx(size, (int)floor_log2(align));
}

/* A program can reset or destroy the arenas that it made, but not the first. */
static void *allocate_lasting(size_t align, size_t size)
{
    return mallocx(size,
                   (int)floor_log2(align) | MALLOCX_ZERO | MALLOCX_TCACHE_NONE | MALLOCX_ARENA_0);
}

static void *resize(void *block, size_t size)
{
    return block ? rallocx(block, size, 0) : allocate(size);
}

static void extended_free(void *block)
{
    if (block)
        dallocx(block, 0);
}

static size_t usable_size(void *block)
{
    return sallocx(block, 0);
}

static int trim(size_t pad)
{
    (void)pad;
    mallctl("thread.tcache.flush", NULL, NULL, NULL, 0);
    /* 4096 is MALLCTL_ARENAS_ALL. jemalloc does not say whether there was anything to purge. */
    mallctl("arena.4096.purge", NULL, NULL, NULL, 0);
    return 0;
}

static size_t read_statistic(const char *name)
{
    size_t value = 0;
    mallctl(name, &value, &(size_t){sizeof value}, NULL, 0);
    return value;
}

static struct backend_usage measure(void)
{
    /* It counts what is in this thread's cache as in use, and updates only when the epoch is set.
     */
    mallctl("thread.tcache.flush", NULL, NULL, NULL, 0);
    mallctl("epoch", NULL, NULL, &(uint64_t){1}, sizeof(uint64_t));
    return (struct backend_usage){read_statistic("stats.allocated"),
                                  read_statistic("stats.mapped")};
}

/* A fork handler that allocates deadlocks if it was registered before jemalloc's own. */
static void start(bool serves_only_the_heap)
{
    (void)serves_only_the_heap;
    dallocx(mallocx(1, 0), 0);
}

bool backend_load_jemalloc(struct backend *table)
{
    if (!mallocx || !rallocx || !sallocx || !dallocx || !mallctl)
        return false;
    struct object library = objects_definer_of("mallocx");
    /* Its malloc and free are faster than mallocx and dallocx, but a build may have renamed them.
     */
    void *plain_malloc = object_function(&library, "malloc");
    void *plain_free = object_function(&library, "free");
    *table = (struct backend){
        .allocate = plain_malloc ? (void *(*)(size_t))plain_malloc : allocate,
        /* Its free leaves errno set when it fails to purge locked pages. */
        .release = backend_keeping_errno(plain_free ? (void (*)(void *))plain_free : extended_free),
        .allocate_zeroed = allocate_zeroed,
        .allocate_aligned = allocate_aligned,
        .allocate_lasting = allocate_lasting,
        .resize = resize,
        .usable_size = usable_size,
        .trim = trim,
        .measure = measure,
        .start = start,
        .serves_plain_calls = true,
        .is_anonymous = true,
        .library = library,
    };
    return true;
}
