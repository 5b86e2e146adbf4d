/* The memory of a traced thread's process. */
#pragma once

#include "modes/tracked/protocol.h"
#include "tools/common/proc.h"

bool process_read(pid_t thread, uintptr_t address, void *buffer, size_t size);
/* It can write to code too. */
bool process_write(pid_t thread, uintptr_t address, const void *buffer, size_t size);

struct mapping {
    uintptr_t start;
    uintptr_t end;
    uintptr_t readable_from; /* with the readable mappings just below it */
    bool is_accessible;
    bool is_main_stack;
    bool is_file;
};

/* All zeros if nothing is mapped there. */
struct mapping process_mapping(pid_t thread, uintptr_t address);

/* The live block that holds the address; all zeros if there is none. */
struct block_record process_block(pid_t thread, uintptr_t address);

struct recorded_stack {
    size_t depth; /* 0 if there is no such stack */
    size_t odd_alignment;
    uintptr_t returns[CALL_STACK_DEPTH];
};

struct recorded_stack process_call_stack(pid_t thread, const struct call_stack *stack);
