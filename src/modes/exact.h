/* --exact: blocks with the alignment that they are owed, and provably no more.
 *
 * A block that is owed A lies A bytes into a heap block that is aligned to 2A. The lowest set bit
 * of its address is therefore its offset, so it needs no header. The A bytes in front are unused.
 */
#pragma once

#include <stdbool.h>

/* Whether the pointer could be one of these blocks. If so, the bytes in front of it can be read. */
bool exact_owns(const void *pointer);
