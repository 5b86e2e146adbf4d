/* The report at exit. */
#pragma once

/* The launcher sets this to its own process id, which the program keeps. If the report goes to a
 * descriptor, the device and inode of that follow, with spaces between. */
#define REPORT_OWNER_VARIABLE "ALIGNED_REPORT_OWNER"

/* Notes where the report goes and whose it is, before the program can change either. */
void report_prepare(void);
void report_after_fork_in_child(void);
void report_write(void);
