/* Adds up the gauges of a heap in another process. */
#pragma once

#include "base/gauges.h"
#include "tools/common/remote.h"

/* `table` is an address in that process. False if it cannot be read, or makes no sense. */
bool sums_read(const struct remote *remote, const struct gauge_table *table,
               struct gauge_result *result);
