/* Adds samples up by call stack, in the table of profile/format.h. It takes no lock. */
#pragma once

#include "profile/samples.h"

/* `table` must be zeroed. False if memory ran out. */
bool sites_start(struct profile_table *table, size_t interval);

/* The site for an allocation by this thread. `caller` is where the program called us from. */
uint16_t sites_current(size_t size, size_t align, const void *caller);

void sites_add(const struct sample *sample);
void sites_subtract(const struct sample *sample);
/* Undoes sites_subtract. */
void sites_restore(const struct sample *sample);
void sites_resize(const struct sample *earlier, const struct sample *sample);

/* Resets the table's `recent` counts. They then include only samples whose `lease` equals the new
 * value of sites_lease(). */
void sites_begin_recent(void);
uint16_t sites_lease(void);

/* Counts a sample that samples_add had no room for, and whose free will therefore go unseen. */
void sites_add_dropped(const struct sample *sample);

/* Keeps the sites, and sets all their counts to zero. */
void sites_clear(void);

/* From now on, each stack is entered anew. No other thread may run. */
void sites_forget_stacks(void);
