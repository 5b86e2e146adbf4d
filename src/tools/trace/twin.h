/* Each aligned vector move of x86-64 has an unaligned twin of the same length. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define INSTRUCTION_MAX 15

struct twin {
    struct twin *next;
    uintptr_t address;
    size_t length;
    unsigned char aligned[INSTRUCTION_MAX];
    unsigned char unaligned[INSTRUCTION_MAX];
};

/* NULL if the instruction has none. The result is kept for good. */
const struct twin *twin_of(uintptr_t address, const unsigned char *code, size_t length);

/* A thread may have faulted just before we put the twin in. This puts the original back in `code`.
 */
void twin_undo(uintptr_t address, unsigned char code[INSTRUCTION_MAX]);
