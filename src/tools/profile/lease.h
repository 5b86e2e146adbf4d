/* Has a running process sample for a while, through the control of profile/format.h. */
#pragma once

#include "tools/profile/snapshot.h"

/* Fills the snapshot after that many seconds, an interrupt, or the end of the process. With 0
 * seconds, a process that samples anyway answers at once, and any other samples for the default
 * time. The table stays NULL if nothing was allocated. Exits, with the cause, if it cannot be
 * sampled.
 *
 * Returns how much the process's memory grew in the time that the snapshot covers, leaving out what
 * the heap keeps for reuse. */
uint64_t lease_take_snapshot(const struct remote *remote, double seconds,
                             struct snapshot *snapshot);
