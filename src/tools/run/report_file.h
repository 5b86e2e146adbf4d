#pragma once

#include <stdbool.h>

/* Fails unless the report's file can be written, and makes it the same for all children.
 * NULL stands for standard error. */
void report_file_prepare(const char *pattern);

/* False, with errno, if it is not. An existing file stays as it is, and no new one is left. */
bool report_file_is_writable(const char *path);

/* Empties that file, so that an earlier report is not taken for this run's if it writes none. */
void report_file_clear(void);
