/* The two forms of what --stats shows. */
#pragma once

#include "tools/common/children.h"

struct snapshot {
    /* Of the copy that does most for the process. */
    struct descriptor descriptor;
    char *library;
    char release[64];
    char backend[256];
    char rules[DESCRIPTOR_TEXT_MAX];

    /* Of all copies: a dormant one may have a heap for the main arena. */
    size_t copies;
    size_t live;
    size_t kept;
    size_t held;

    const struct children *children;
};

/* The first makes the texts printable where they are. */
void snapshot_print_text(struct remote *remote, struct snapshot *snapshot);
void snapshot_print_json(const struct remote *remote, const struct snapshot *snapshot);
