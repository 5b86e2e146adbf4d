/* Maps a return address to the class tables for that caller. The tables differ between callers only
 * if some rule names a library.
 *
 * A column is one set of class tables, shared by all callers that the same rules name. Column 0 is
 * for callers that no rule names. */
#pragma once

#include "dispatch/classes.h"

#define CALL_SITES 4096
#define COLUMNS 16

extern HIDDEN struct classes columns[COLUMNS];

extern HIDDEN struct call_sites {
    /* All ones if any rule has a library. Otherwise 0, which puts every caller in column 0. */
    uintptr_t mask;
    /* A direct-mapped cache, indexed by the low bits of a return address. An entry is the address
     * XOR its column. XORing it with the same address gives the column back; any other address with
     * that index gives COLUMNS or more. */
    uintptr_t known[CALL_SITES];
} call_sites;

/* COLUMNS or more if the call site is not known. */
ALWAYS_INLINE uintptr_t callers_column(const void *caller)
{
    return (ACQUIRE(call_sites.known[(uintptr_t)caller % CALL_SITES]) ^ (uintptr_t)caller) &
           PEEK(call_sites.mask);
}

void callers_start(void);

/* Returns the rules that name the caller's library, and caches the call site if possible. */
rule_set callers_look_up(const void *caller);
