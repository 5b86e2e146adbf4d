/* Under rules with a library, binds the program to entry points that look at their return address.
 * So the ordinary ones need no test for that in their fast paths. */
#pragma once

#include "base/compiler.h"

#include <stdbool.h>
#include <stddef.h>

/* Only for a copy that has nothing in front of it. If the system refuses, the rules hold all the
 * same. */
void by_caller_rebind(bool with_operators);

/* Both plain forms of operator new. The static library has none. */
HIDDEN void *new_by_caller(size_t size) __attribute__((weak));
