/* Changes which function a dynamic symbol leads to, in this process's memory. */
#pragma once

#include "base/loaded/objects.h"

struct rebinding {
    const char *name;
    void *function; /* NULL removes the definition */
};

/* Changes the object's own definitions, for every lookup from now on: by dlsym, by lazy binding,
 * and from libraries that are loaded later. False if the system refuses. */
bool rebind_definitions(const struct object *object, const struct rebinding *rebindings,
                        size_t count);

/* Ordered so that the maximum of several results is the overall result. */
enum rebind_result { REBIND_NONE_FOUND, REBIND_DONE, REBIND_REFUSED };

/* Changes the object's references that are already bound to `definer`. Call it before
 * rebind_definitions, which changes the addresses that it compares with. */
enum rebind_result rebind_references(const struct object *object, const struct object *definer,
                                     const struct rebinding *rebindings, size_t count);
