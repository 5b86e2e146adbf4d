/* Follows a process with its threads and children, and passes their signals on unchanged. */
#pragma once

#include <sys/types.h>

/* Returns 0 or an error number. */
int follow_attach(pid_t program);
void follow_until_all_exit(void);
