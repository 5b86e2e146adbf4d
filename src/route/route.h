/* Sends each request to the heap or the backend, and each pointer back to its owner.
 *
 * Alignments here are final: rules have been applied. Sizes are at least 1 and within the heap's
 * limit. Before a request fails, all memory kept for reuse is given back. errno may change. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct request {
    size_t size;
    size_t align;
    unsigned flags; /* enum block_flags */
    bool plain;     /* no caller and no rule asks for an alignment, so the backend serves it */
};

void *route_allocate(struct request request);
/* On failure the old block is intact. */
void *route_reallocate(void *block, struct request request);
void route_free(void *block);
size_t route_usable_size(void *block);
bool route_trim(size_t keep);
