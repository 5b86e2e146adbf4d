/* Blocks with the alignment that they are owed, and provably no more.
 *
 * A block owed A lies A bytes into a heap block aligned to 2A. So the lowest set bit of a pointer
 * is its offset, and it needs no header. The A bytes in front of it are unused. */
#pragma once

#include "route/route.h"

/* Allocates if `old` is NULL, and otherwise resizes. */
void *exact_serve(void *old, struct request request);

/* Whether the pointer could be one of these blocks. If so, the bytes in front of it can be read. */
bool exact_owns(const void *pointer);

/* These also accept the backend's own blocks. */
void exact_free(void *block);
size_t exact_usable_size(void *block);
