/* The files in the /proc directory of a process or a thread. */
#pragma once

#include <sys/types.h>

/* Returns -1 if it cannot be opened. */
int proc_open(pid_t id, const char *file, int flags);

/* The whole file and a null, to be freed. It is empty if it cannot be read. `size` may be NULL. */
char *proc_read(pid_t id, const char *file, size_t *size);

/* The number on the line that starts with this label, or -1. */
long long proc_field(pid_t id, const char *file, const char *label, int base);
