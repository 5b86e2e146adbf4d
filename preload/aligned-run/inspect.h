/* The loader ignores a library that it cannot inject, so the launcher looks first. */
#pragma once

#include <stdbool.h>

/* If injecting `library` cannot work or is unsafe, says why and what to do, and returns false. */
bool inspect_program(const char *command, const char *library, bool preloads_jemalloc);
