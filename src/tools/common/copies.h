/* Finds the copies of the library in another process, from its memory alone: their files may have
 * been replaced since they were loaded. */
#pragma once

#include "base/descriptor.h"
#include "tools/common/remote.h"

enum { COPIES_MAX = 16 };

struct copies {
    size_t count;
    struct copy {
        struct descriptor descriptor;
        char *path;
    } copy[COPIES_MAX];
};

/* Exits, with the cause, if a copy cannot be read. */
void copies_find(const struct remote *remote, struct copies *copies);
_Noreturn void copies_fail_as_unreadable(const struct remote *remote);

/* The copy that is the process's malloc, or NULL. */
const struct copy *copies_serving(const struct copies *copies);
