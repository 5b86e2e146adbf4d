#include "backend/backend.h"

#include "base/message.h"

#include <string.h>

struct backend backend;

/* In the order that "auto" prefers. The last is always present. */
static const struct {
    const char *name;
    bool (*load)(struct backend *table);
    const char *library;
} choices[] = {
    {"jemalloc", backend_load_jemalloc, "libjemalloc.so.2"},
    {"libc", backend_load_libc, "the C library"},
};

void backend_select(const char *name)
{
    bool any = strcmp(name, "auto") == 0;
    for (size_t i = 0; i < COUNT_OF(choices); i++) {
        if (!any && strcmp(name, choices[i].name) != 0)
            continue;
        if (choices[i].load(&backend)) {
            backend.name = choices[i].name;
            return;
        }
        if (!any) {
            message_warn("ignoring ALIGNED_BACKEND=%s: it is not loaded; add %s to LD_PRELOAD "
                         "after libaligned, or use aligned-run --backend %s",
                         name, choices[i].library, name);
            any = true;
        }
    }
    message_abort("no allocator found after libaligned in the lookup order", NULL);
}
