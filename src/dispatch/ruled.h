/* The thread's cache, for calls whose rules no table can express. It is used only while
 * routing.ruled_below is open. What it cannot do is left to the slow path. */
#pragma once

#include "config/rules.h"

/* NULL if the cache has no such block. `align` is 0 for a plain call. */
void *ruled_from_cache(size_t size, size_t align, rule_set libraries);

/* False unless it was a shifted block, and the cache took it. */
bool ruled_to_cache(void *block);
