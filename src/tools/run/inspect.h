/* The loader ignores a library that it cannot inject, so the launcher looks first. */
#pragma once

#include "inject.h"

/* If the injection cannot work or is unsafe, says why and what to do, and returns false. `path` is
 * the executable that `command` comes down to. */
bool inspect_program(const char *path, const char *command, struct injection injection);
