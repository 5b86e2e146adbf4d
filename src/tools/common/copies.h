/* Finds the copies of the library in another process, from its memory alone: their files may have
 * been replaced since they were loaded. */
#pragma once

#include "base/descriptor.h"
#include "tools/common/remote.h"

#include <limits.h>

enum { COPIES_MAX = 16 };

struct copies {
    size_t count;
    struct copy {
        uintptr_t descriptor; /* its address */
        char path[PATH_MAX];
    } copy[COPIES_MAX];
};

/* These exit, with the cause, if a copy cannot be read. */
void copies_find(const struct remote *remote, struct copies *copies);
struct descriptor copies_read_descriptor(const struct remote *remote, const struct copy *copy);
_Noreturn void copies_fail_as_unreadable(const struct remote *remote);
