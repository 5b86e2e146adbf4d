/* A memory fence in every running thread of the process, so that their fast paths need none. */
#pragma once

#include <stdbool.h>

/* membarrier would do this everywhere, but glibc's malloc never calls it, so a sandbox may forbid
 * it. What we use instead works only on some processors. */
bool fence_is_possible(void);

/* False if the kernel refused. It keeps a page at `*page`, which starts as NULL. Only one thread at
 * a time may use that. */
bool fence_all_threads(char **page);
