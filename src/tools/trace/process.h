/* The memory of a stopped thread's process. */
#pragma once

#include "modes/tracked/protocol.h"

#include <sys/types.h>

bool process_read(pid_t thread, uintptr_t address, void *buffer, size_t size);
void process_write(pid_t thread, uintptr_t address, const void *buffer, size_t size);

struct mapping {
    uintptr_t start;
    uintptr_t end;
    bool is_accessible;
    bool is_main_stack;
    bool is_file;
};

/* All zeros if nothing is mapped there. */
struct mapping process_mapping(pid_t thread, uintptr_t address);

/* The live block that holds the address; all zeros if there is none. */
struct block_record process_block(pid_t thread, uintptr_t address);

/* Returns the depth: 0 if there is no such stack. */
size_t process_call_stack(pid_t thread, const struct call_stack *stack,
                          uintptr_t returns[CALL_STACK_DEPTH]);

/* Opens a file in the thread's /proc directory, or returns -1. */
int process_open(pid_t thread, const char *name, int flags);
