/* One-line messages on standard error, written without allocating. */
#pragma once

#include "base/compiler.h"

COLD __attribute__((format(printf, 1, 2))) void message_warn(const char *format, ...);

/* For misuse after which the heap could hand one block out twice. */
COLD _Noreturn void message_abort(const char *problem, const void *pointer);
