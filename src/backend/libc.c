/* The C library's own malloc. */
#include "backend/backend.h"

#include "base/os.h"

#include <dlfcn.h>

#ifdef GLIBC_MALLOC_VERSION

/* Only a versioned lookup is sure to pass over jemalloc, tcmalloc and mimalloc, which may lie
 * between us and glibc and which also define the __libc_ aliases. */
static void *find(const char *name)
{
    return dlvsym(RTLD_NEXT, name, GLIBC_MALLOC_VERSION);
}

static void load_extras(struct backend *table)
{
    table->allocate_zeroed = find("calloc");
    table->allocate_aligned = find("memalign");
    table->trim = find("malloc_trim");
}

#else

/* RTLD_NEXT could find another allocator, or a second copy of ours. musl takes "libc.so" to mean
 * itself, and since 1.2.2 its loader does not call the replaceable malloc. */
static void *find(const char *name)
{
    void *libc = dlopen("libc.so", RTLD_LAZY | RTLD_NOLOAD);
    return libc ? dlsym(libc, name) : NULL;
}

static void *(*libc_malloc)(size_t size);

static void *allocate_zeroed(size_t count, size_t size)
{
    void *block = libc_malloc(count * size);
    if (block)
        os_zero(block, count * size);
    return block;
}

/* musl's calloc and memalign call the replaceable malloc and aligned_alloc, which are ours. */
static void load_extras(struct backend *table)
{
    libc_malloc = table->allocate;
    table->allocate_zeroed = allocate_zeroed;
    table->allocate_aligned = find("aligned_alloc");
}

#endif

bool backend_load_libc(struct backend *table)
{
    table->allocate = find("malloc");
    table->release = find("free");
    table->resize = find("realloc");
    table->usable_size = find("malloc_usable_size");
    table->remaps = true;
    load_extras(table);
    return table->allocate != NULL;
}
