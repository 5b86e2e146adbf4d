/* A program that has brought an allocator may give any block to that allocator's own functions,
 * such as mi_free or sdallocx. */
#pragma once

#include <stdbool.h>

/* Whether any loaded object imports such a function. Then the backend should align every block. */
bool private_api_is_imported(void);

/* Makes the common ones accept our blocks, and ignore sizes that a rule has outdated. This also
 * covers libraries that are loaded later. The backend's own strdup gives way to libc's. */
void private_api_guard(void);
