/* A memory fence in every running thread of the process, so that their fast paths need none. */
#pragma once

#include <stdbool.h>

/* membarrier would do this everywhere, but glibc's malloc never calls it, so a sandbox may forbid
 * it. What we use instead works only on some processors. */
bool fence_is_possible(void);

/* Only one thread may call this at a time. False if the kernel refused. errno may change. */
bool fence_all_threads(void);
