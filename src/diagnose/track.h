/* Exact blocks that record their origin, and whose frees are checked. Misuse is reported by the
 * tracer, and then aborts. */
#pragma once

#include "base/entry.h"
#include "route/route.h"

/* What the caller asked for, before any rule or rounding. */
struct origin {
    size_t size;
    size_t align; /* 0 if none */
    enum entry entry;
};

/* Allocates if `old` is NULL, and otherwise resizes. */
void *track_serve(void *old, struct request request, struct origin origin);
void track_free(void *block);

/* The size that was asked for: the bytes after it detect overruns. */
size_t track_usable_size(void *block);

/* What a sized or aligned form of free or delete says about its block. */
struct claim {
    bool is_delete;
    bool has_size;
    size_t size;
    size_t align; /* 0 for a form without one */
};

void track_check_claim(void *block, struct claim claim);
