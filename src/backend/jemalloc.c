/* The system's jemalloc, if something has loaded it. It cannot be dlopened: its static TLS is too
 * big. Its stable interface is declared here, so that the build does not need its header. */
#include "backend/backend.h"

#include "base/bits.h"

#include <dlfcn.h>
#include <errno.h>

#define WEAK __attribute__((weak, visibility("default")))
WEAK void *mallocx(size_t size, int flags);
WEAK void *rallocx(void *block, size_t size, int flags);
WEAK size_t sallocx(const void *block, int flags);
WEAK void dallocx(void *block, int flags);
WEAK int mallctl(const char *name, void *old, size_t *old_size, void *value, size_t value_size);

enum { MALLOCX_ZERO = 0x40 };

static void (*plain_free)(void *block);

/* The C library's errno is in static TLS, so it lies at one distance from ours in every thread.
 * That saves a call to __errno_location in each free. */
static THREAD_LOCAL char tls_anchor;
static uintptr_t errno_distance;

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

static void *resize(void *block, size_t size)
{
    return block ? rallocx(block, size, 0) : allocate(size);
}

static void extended_free(void *block)
{
    if (block)
        dallocx(block, 0);
}

/* jemalloc's free leaves errno set when it fails to purge locked pages. */
static void release(void *block)
{
    int *error = (int *)((uintptr_t)&tls_anchor + errno_distance);
    int saved_errno = *error;
    plain_free(block);
    *error = saved_errno;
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

/* A fork handler that allocates deadlocks if it was registered before jemalloc's own. */
static void start(void)
{
    dallocx(mallocx(1, 0), 0);
}

/* jemalloc's malloc and free are faster than mallocx and dallocx, but can be reached by name only
 * if jemalloc is next in the lookup order. */
static void *find_in_jemalloc(const char *name, void *otherwise)
{
    Dl_info found;
    Dl_info jemalloc;
    void *function = dlsym(RTLD_NEXT, name);
    bool is_jemallocs = dladdr(function, &found) && dladdr((void *)mallocx, &jemalloc) &&
                        found.dli_fbase == jemalloc.dli_fbase;
    return is_jemallocs ? function : otherwise;
}

bool backend_load_jemalloc(struct backend *table)
{
    if (!mallocx || !rallocx || !sallocx || !dallocx || !mallctl)
        return false;
    errno_distance = (uintptr_t)&errno - (uintptr_t)&tls_anchor;
    plain_free = find_in_jemalloc("free", (void *)extended_free);
    *table = (struct backend){
        .allocate = find_in_jemalloc("malloc", (void *)allocate),
        .release = release,
        .allocate_zeroed = allocate_zeroed,
        .allocate_aligned = allocate_aligned,
        .resize = resize,
        .usable_size = usable_size,
        .trim = trim,
        .start = start,
    };
    return true;
}
