/* Shells end with _exit, which runs no destructors. But a shell that runs a script must write the
 * report's total for all its processes before it exits. */
#pragma once

/* Makes _exit write that total first. Does nothing in a process that has none to write. */
void sudden_exit_watch(void);
