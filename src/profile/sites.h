/* Adds samples up by call stack, in the table of profile/format.h. It takes no lock. */
#pragma once

#include "profile/samples.h"

/* The table is zeroed. False if memory ran out. */
bool sites_start(struct profile_table *table, size_t interval);

/* The site for an allocation by this thread. `caller` is where the program called us from. */
uint16_t sites_current(size_t size, size_t align, const void *caller);

void sites_add(const struct sample *sample);
void sites_subtract(const struct sample *sample);
void sites_resize(const struct sample *earlier, const struct sample *sample);

/* Starts the table's `recent` counts anew. They follow only the samples whose `lease` is what
 * sites_lease gives from then on. */
void sites_begin_recent(void);
uint16_t sites_lease(void);

/* For a sample whose block cannot be followed to its free. */
void sites_add_unfollowed(const struct sample *sample);

/* Keeps the sites, and sets all their counts to zero. */
void sites_clear(void);

/* From now on, each stack is entered anew. No other thread may run. */
void sites_forget_stacks(void);
