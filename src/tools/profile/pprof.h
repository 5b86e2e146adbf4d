/* A snapshot in the format that pprof reads. */
#pragma once

#include "tools/profile/snapshot.h"

/* Returns the gzipped profile, to be freed, and stores its size. */
uint8_t *pprof_encode(const struct snapshot *snapshot, size_t *size);
