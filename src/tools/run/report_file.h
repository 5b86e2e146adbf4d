#pragma once

/* Fails unless the report's file can be written, and makes it the same for all children.
 * NULL stands for standard error. */
void report_file_prepare(const char *pattern);

/* Empties that file, so that an earlier report is not taken for this run's if it writes none. */
void report_file_clear(void);
