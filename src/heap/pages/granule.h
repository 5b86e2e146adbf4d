/* The heap manages memory in granules. They are whole pages on every kernel. */
#pragma once

#include "base/bits.h"

#define GRANULE_SHIFT 16
#define GRANULE ((size_t)1 << GRANULE_SHIFT)

static inline size_t granules_for(size_t size)
{
    return round_up(size, GRANULE) / GRANULE;
}
