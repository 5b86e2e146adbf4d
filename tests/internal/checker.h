/* Checks the heap's records against each other. No other thread may be in the heap meanwhile. */
#pragma once

#include <stddef.h>

void check_whole_heap(void);

/* The descriptors of runs that the shards keep for reuse. */
size_t spare_descriptors(void);
