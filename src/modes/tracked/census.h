/* Counts the live blocks by library and size, for --suggest. Does nothing until it is started. */
#pragma once

#include "modes/tracked/protocol.h"

void census_start(void);

/* `change` is 1 or -1. */
void census_count(const struct block_record *record, int change);

/* NULL unless it has been started. */
const struct census *census_at_peak(void);
