/* From a command's name to the file that the kernel will load. */
#pragma once

/* Searches PATH as execvp does, and follows "#!" lines, also through env(1). Returns a path to be
 * freed, or NULL if there is no such executable. */
char *resolve_executable(const char *command);
