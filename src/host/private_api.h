/* A program that links its own allocator may pass any block, even one of ours, to that allocator's
 * non-standard functions, such as mi_free or sdallocx. */
#pragma once

#include <stdbool.h>

/* Whether any loaded object imports such a function. Then the backend should align every block. */
bool private_api_is_imported(void);

/* Makes the commonest of these functions accept our blocks, also for libraries that are loaded
 * later. They ignore a size given to free, since a rule may have enlarged the block. Also replaces
 * the backend's strdup with libc's. */
void private_api_guard(void);
