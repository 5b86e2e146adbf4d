/* Looking into blocks, and writing to them, without making untouched pages resident. Reading such a
 * page costs a small fault, but no memory. Only mincore could tell without reading, and sandboxes
 * forbid it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Whether a few sampled pages all hold data. The size is at least 4 KiB. */
bool contents_look_filled(const char *start, size_t size);

/* As memset and memcpy, but they write no zeros over zeros. */
void contents_zero(char *start, size_t size);
void contents_copy(char *to, const char *from, size_t size, bool to_is_zero);
