/* Walks this thread's stack, in a few nanoseconds a frame: the tracer reads the unwind tables once
 * for each return address, and the resulting rule is cached here. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Returns how many return addresses it stored. Only x86-64 has any. */
size_t unwind_stack(uintptr_t *returns, size_t capacity);
