/* Explains a mistake that the library found in a call of free, delete or realloc. */
#pragma once

#include "modes/tracked/protocol.h"

void misuse_explain(pid_t thread, const struct question *question);
