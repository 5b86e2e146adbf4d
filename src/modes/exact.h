/* --exact: blocks with the alignment that they are owed, and provably no more.
 *
 * A block that is owed A lies A bytes into a heap block that is aligned to 2A. The lowest set bit
 * of its address is therefore its offset, so it needs no header. The A bytes in front are unused.
 * Under a rule with an offset it lies that much earlier, and the rule tells its place.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Whether the pointer could be one of these blocks. If so, the bytes in front of it can be read. */
bool exact_owns(const void *pointer);

/* How far one of these blocks lies into its heap block. */
size_t exact_padding(const void *block);
