/* The counters behind the report and aligned_get_stats. */
#pragma once

#include "base/entry.h"
#include "config/rules.h"

struct aligned_stats;

/* `requested` is the caller's own alignment, or 0. */
void counters_add_allocation(enum entry entry, size_t size, size_t requested, bool on_huge_pages);
void counters_add_failure(void);
void counters_add_free(void);

/* Call it before a block on huge pages is freed or moved, while its pages can still be seen. */
void counters_sample_huge_pages(void);

void counters_read(struct aligned_stats *stats);

/* A forked child counts for itself. */
void counters_reset(void);
