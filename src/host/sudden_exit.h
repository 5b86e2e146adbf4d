/* Shells end by _exit, which runs no destructor. Yet the total of a script's report is the shell's
 * to write, before its caller goes on. */
#pragma once

/* Makes _exit write that total first. Does nothing in a process that has none to write. */
void sudden_exit_watch(void);
