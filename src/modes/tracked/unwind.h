/* Walks this thread's stack, in a few nanoseconds a frame: the tracer reads the unwind tables once
 * for each return address, and the resulting rule is cached here. */
#pragma once

#include "modes/tracked/protocol.h"

struct unwound {
    uint16_t depth;
    uint16_t library;
    uintptr_t returns[CALL_STACK_DEPTH]; /* without our own */
};

/* Stores at most `depth` frames. Only x86-64 has any. */
void unwind_stack(struct unwound *walk, size_t depth);
