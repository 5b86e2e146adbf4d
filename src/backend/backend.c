#include "backend/backend.h"

#include "base/message.h"

#include <errno.h>
#include <string.h>

struct backend backend;
THREAD_LOCAL unsigned backend_is_running;

static void (*careless_release)(void *block);

/* The C library's errno is in static TLS, so it lies at one distance from ours in every thread.
 * That saves a call to __errno_location in each free. */
static uintptr_t errno_distance;

static void release_keeping_errno(void *block)
{
    int *error = (int *)((uintptr_t)&backend_is_running + errno_distance);
    int saved_errno = *error;
    careless_release(block);
    *error = saved_errno;
}

void (*backend_keeping_errno(void (*release)(void *block)))(void *block)
{
    careless_release = release;
    errno_distance = (uintptr_t)&errno - (uintptr_t)&backend_is_running;
    return release_keeping_errno;
}

/* In the order that "auto" prefers. The last is always present. */
static const struct {
    const char *name;
    bool (*load)(struct backend *table);
    const char *library;
    const char *option;
} choices[] = {
    {"next", backend_load_next, "a library that defines malloc and free", "FILE"},
    {"jemalloc", backend_load_jemalloc, "libjemalloc.so.2", "jemalloc"},
    {"libc", backend_load_libc, "the C library", "libc"},
    {"kernel", backend_load_kernel, NULL, NULL},
};

void backend_select(const char *name)
{
    bool any = strcmp(name, "auto") == 0;
    for (size_t i = 0; i < COUNT_OF(choices); i++) {
        if (!any && strcmp(name, choices[i].name) != 0)
            continue;
        if (choices[i].load(&backend)) {
            backend.name = backend.name ? backend.name : choices[i].name;
            return;
        }
        if (!any) {
            message_warn("ignoring ALIGNED_BACKEND=%s: it is not loaded; add %s to LD_PRELOAD "
                         "after libaligned, or use aligned-run --backend %s",
                         name, choices[i].library, choices[i].option);
            any = true;
        }
    }
}
