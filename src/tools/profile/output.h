/* Writes the file of --output: all of it, or nothing. */
#pragma once

#include "tools/profile/snapshot.h"

/* %p in the name is that process id. Exits, with the cause, if it fails. Returns whether the file
 * is standard output. */
bool output_write(const struct snapshot *snapshot, const char *name, int pid);
