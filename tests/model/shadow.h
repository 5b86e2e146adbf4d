/* The model's own record of a live block, and the checks of a block against it. */
#pragma once

#include "base/entry.h"
#include "hosts/host.h"

struct shadow {
    char *block; /* NULL if there is none */
    size_t size;
    size_t usable;
    size_t align; /* as requested; 0 if the entry point takes none */
    enum entry entry;
    unsigned stamp;
};

/* Reads the rules as decimal ALIGN@SIZE pairs, with no help from the library. */
void shadow_expect_settings(const char *rules, bool exact);

/* Checks the alignment and usable size of a new block, and stamps it. */
void shadow_adopt(struct shadow *shadow);

/* Whether the first `length` bytes at `block` are as the shadow's block was stamped. */
bool shadow_contents_hold(const struct shadow *shadow, const char *block, size_t length);

bool shadow_is_zeroed(const struct shadow *shadow);

/* Reorders the array. */
bool shadows_are_disjoint(struct shadow *shadows, size_t count);
