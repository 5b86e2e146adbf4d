/* Keeps one copy of each distinct call stack. It takes no lock: entries are only ever pushed, and
 * it is harmless if two threads add the same stack. */
#pragma once

#include "stack/unwind.h"

struct stack_table {
    struct call_stack *_Atomic *buckets;
    size_t bucket_count; /* a power of two */
    /* Zeroed memory for the stack, which is new; or NULL. */
    void *(*allocate)(size_t size);
};

/* NULL if the stack is new and there is no memory for it. */
struct call_stack *stack_table_enter(const struct stack_table *table, const struct unwound *walk,
                                     uint16_t library);
