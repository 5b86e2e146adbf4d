/* A backend that counts its blocks and fails on demand. The real one that was asked for does the
 * work; or a sanitizer's malloc, so that the sanitizer sees the heap's use of it. */
#include "backend/backend.h"
#include "internal/world.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

static struct backend real;

static bool refuses(void)
{
    if (!world_refuses(RESOURCE_BACKEND))
        return false;
    errno = ENOMEM;
    return true;
}

static void *counted(void *block)
{
    world_count(RESOURCE_BACKEND, block != NULL);
    return block;
}

static void give_up(void *block)
{
    if (block && real.usable_size)
        world_give_up_addresses(block, real.usable_size(block));
}

static void *taken(void *block)
{
    return block && real.usable_size ? world_take_addresses(block, real.usable_size(block)) : block;
}

static void *allocate(size_t size)
{
    return refuses() ? NULL : counted(taken(real.allocate(size)));
}

static void *allocate_zeroed(size_t count, size_t size)
{
    return refuses() ? NULL : counted(taken(real.allocate_zeroed(count, size)));
}

static void *allocate_aligned(size_t align, size_t size)
{
    return refuses() ? NULL : counted(taken(real.allocate_aligned(align, size)));
}

static void *allocate_lasting(size_t align, size_t size)
{
    return refuses() ? NULL : counted(taken(real.allocate_lasting(align, size)));
}

static void *resize(void *block, size_t size)
{
    if (refuses())
        return NULL;
    give_up(block);
    void *resized = taken(real.resize(block, size));
    return block ? resized : counted(resized);
}

static void release(void *block)
{
    world_count(RESOURCE_BACKEND, -(block != NULL));
    give_up(block);
    real.release(block);
}

WRAPS(void, backend_select, (const char *name))
{
    if (dlsym(RTLD_DEFAULT, "__sanitizer_get_allocated_size")) {
        backend_select_process();
        backend.serves_plain_calls = strcmp(name, "jemalloc") == 0;
        backend.is_anonymous = true;
        backend.gives_no_regions = false;
        backend.maps_big_blocks = !backend.serves_plain_calls;
    } else {
        real_backend_select(name);
    }
    real = backend;
    backend.allocate = allocate;
    backend.allocate_zeroed = allocate_zeroed;
    backend.allocate_aligned = allocate_aligned;
    backend.allocate_lasting = real.allocate_lasting ? allocate_lasting : NULL;
    backend.resize = resize;
    backend.release = release;
}
