/* Samples blocks as the slow path serves them.
 *
 * The free of a sampled block must be seen, and other frees must pay nothing for that. So a sampled
 * block is put where free misses its fast path anyway: it is the backend's, or a large block
 * of the heap's. Otherwise it lies a little way into a small block, and that distance is its shift.
 */
#pragma once

#include "modes/mode.h"

/* These stand in for the mode's functions, in a process that has or may get samples. */
void *sampled_allocate(const struct mode *mode, const struct request *request, const void *caller);
void *sampled_reallocate(const struct mode *mode, void *old, const struct request *request,
                         const void *caller);
void sampled_release(const struct mode *mode, void *block);
size_t sampled_usable_size(const struct mode *mode, void *block);
