/* The name of the report's file, as the library and the launcher both understand it. */
#pragma once

#include <limits.h>
#include <stdbool.h>

/* Anchors the pattern in the current directory. False, with errno, if that is not possible. */
bool report_path_anchor(char anchored[PATH_MAX], const char *pattern);

/* Replaces %p by the process id, and %% by %. False, with errno, if the result is too long. */
bool report_path_expand(char path[PATH_MAX], const char *pattern, int pid);

/* The descriptor that a name such as /dev/stdout stands for, or -1. */
int report_path_descriptor(const char *pattern);
