/* Memory for the table: the process's own, or under --output a slot of the launcher's file, which
 * is still there when the process has been killed. */
#pragma once

#include "profile/format.h"

/* Call it at start-up, while the environment is as the launcher left it. */
void storage_note_file(void);

/* Zeroed, but for the pid and the program. NULL if memory ran out. */
struct profile_table *storage_map(void);

/* Gives a forked child its own copy of a shared table, at the same address. The parent keeps
 * changing the original during the copy, so only entries that were final at the fork can be
 * trusted. False if no copy was made. */
bool storage_after_fork_in_child(struct profile_table *table);
