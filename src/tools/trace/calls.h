/* Watches system calls for failed O_DIRECT transfers.
 *
 * Stopping at every call is slow. So it starts only once some process has asked for O_DIRECT, which
 * the launcher's seccomp filter tells us. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

bool calls_are_watched(void);

/* From now on, in all threads. `stopped` is one that needs no interrupting. */
void calls_start_watching(pid_t stopped);

/* For a thread that has stopped on its way into a call, or out of it. */
void calls_examine(pid_t thread);
