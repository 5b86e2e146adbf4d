/* calloc, for a large block that reuses memory. */
#pragma once

#include "heap/pages/region.h"

/* Zeroes the dirty bytes among the first `size` of a new extent. */
void zero_dirty_part(struct extent extent, struct dirt dirt, size_t size);
