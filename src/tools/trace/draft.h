/* Text in memory. The tracer gives up if there is none left. */
#pragma once

#include <stdio.h>

__attribute__((returns_nonnull)) void *or_give_up(void *allocated);

__attribute__((format(printf, 1, 2), returns_nonnull)) char *text_of(const char *format, ...);

/* A stream whose text is there to be freed once it has been closed. */
struct draft {
    FILE *out;
    char *text;
    size_t length;
};

void draft_begin(struct draft *draft);
char *draft_end(struct draft *draft);
