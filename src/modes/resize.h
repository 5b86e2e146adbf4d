/* realloc, for a block that must keep an alignment which the backend's realloc would lose. */
#pragma once

#include "modes/mode.h"

/* Leaves the block where it is if that wastes little, and otherwise moves it into a block from
 * `mode`. `usable` is its present size. On failure the block is intact. */
__attribute__((nonnull)) void *resize_block(const struct mode *mode, void *block, size_t usable,
                                            const struct request *request);

/* The same for a block of the backend's, even if the backend cannot say how big it is. */
void *resize_backends_block(const struct mode *mode, void *block, const struct request *request);
