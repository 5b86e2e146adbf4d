/* The processes below another one that run on libaligned. A user who asks about a wrapper script,
 * or a master with forked workers, usually means those. */
#pragma once

#include "tools/common/copies.h"

struct children {
    size_t count;
    struct child {
        int pid;
        char name[64];
        size_t live;
        bool backend_serves; /* `live` then leaves out the backend's blocks */
    } child[];               /* the biggest first */
};

/* Children, their children, and so on. Those that cannot be read are left out. */
const struct children *children_find(int pid);

/* Prints nothing if there are none. */
void children_print(FILE *out, const struct children *children);

/* As copies_find, but if the process has no copy, this lists its children that do, and exits. */
void children_require_copies(const struct remote *remote, struct copies *copies);
