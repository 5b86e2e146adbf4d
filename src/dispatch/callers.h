/* Calls under rules with a library, where the class depends on the return address.
 *
 * Callers that the same rules name share a column of classes. A table of call sites gives the
 * column. */
#pragma once

#include "dispatch/fast.h"

#define CALL_SITES 4096
/* As many as a step has bytes, so that a size which is rounded to a step is the index of its row.
 */
#define COLUMNS SMALL_STEP

extern HIDDEN struct callers {
    _Alignas(COLUMNS) uint8_t plain[SMALL_MAX + COLUMNS];
    uint8_t aligned[SMALL_MAX + COLUMNS];
    uint8_t medium_plain[MEDIUM_MAX / MEDIUM_STEP][COLUMNS];
    /* As in struct class_tables. */
    uint8_t medium_aligned[2][MEDIUM_MAX / MEDIUM_STEP][COLUMNS];
    /* Indexed by the low bits of a return address. Each is that address XOR its column, so one load
     * gives both, and XOR with any other address of that index gives no column. */
    uintptr_t sites[CALL_SITES];
} callers;

/* COLUMNS or more if the call site is not in the table. */
ALWAYS_INLINE uintptr_t callers_column(const void *caller)
{
    return PEEK(callers.sites[(uintptr_t)caller % CALL_SITES]) ^ (uintptr_t)caller;
}

/* For a plain call: a small block from this thread's cache, or NULL. */
ALWAYS_INLINE void *callers_pop(size_t size, const void *caller)
{
    uintptr_t column = callers_column(caller);
    if (UNLIKELY(size >= PEEK(routing.ruled_below)) || UNLIKELY(column >= COLUMNS))
        return NULL;
    const uint8_t *row = (const uint8_t *)round_up((uintptr_t)callers.plain + size, SMALL_STEP);
    return pop_for(size, PEEK(row[column]), true);
}

/* The same for a medium block. */
ALWAYS_INLINE void *callers_pop_medium(size_t size, const void *caller)
{
    uintptr_t column = callers_column(caller);
    if (size <= SMALL_MAX || size > MEDIUM_MAX || column >= COLUMNS ||
        PEEK(routing.ruled_below) == 0)
        return NULL;
    return pop_for(size, PEEK(callers.medium_plain[(size - 1) / MEDIUM_STEP][column]), false);
}

/* Versions of the standard functions with that fast path. The ordinary ones also obey the rules,
 * but more slowly. These must not be called after dispatch_announce. */
void *callers_malloc(size_t size);
/* For a process in which some sizes are the backend's. */
void *callers_malloc_beside_backend(size_t size);
void *callers_calloc(size_t count, size_t size);
int callers_posix_memalign(void **result, size_t align, size_t size);
