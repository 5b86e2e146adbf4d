/* The slow path: applies the rules, calls the mode, and counts. Until start-up has chosen a mode,
 * it serves from the reserve. errno is set to ENOMEM on failure, and otherwise kept. */
#pragma once

#include "dispatch/routing.h"

/* Allocates if `old` is NULL, and otherwise resizes. Size 0 gives a minimal block. `align` is a
 * power of two, or 0 if the caller asked for none. `caller` is the program's return address. */
void *dispatch_serve(void *old, size_t size, size_t align, enum entry entry, const void *caller);
void dispatch_free(void *block);
size_t dispatch_usable_size(void *block);
bool dispatch_trim(size_t pad);

/* Frees a block of the backend's. Also tells the heap, so that its free memory still decays while
 * the program uses only the backend. */
void dispatch_free_in_backend(void *block);

/* Whether the pointer lies in memory of ours, and not the backend's. */
bool dispatch_owns(const void *pointer);

/* The program's original call, during DISPATCH_ON_BEHALF_OF. Otherwise `caller` is NULL. */
extern HIDDEN THREAD_LOCAL struct forwarded_call {
    const void *caller;
    enum entry entry;
} dispatch_forwarded;

/* For an entry point that allocates by calling another, as valloc calls memalign. The report and
 * --diagnose then name the one that the program called, and rules see who called it. */
#define DISPATCH_ON_BEHALF_OF(entry, caller, call)                                                 \
    (LIKELY(PEEK(routing.ignores_callers)) ? (call) : ({                                           \
        dispatch_forwarded = (struct forwarded_call){caller, entry};                               \
        COMPILER_FENCE(); /* or the compiler may drop the store as unread */                       \
        __auto_type forwarded = (call);                                                            \
        dispatch_forwarded = (struct forwarded_call){0};                                           \
        forwarded;                                                                                 \
    }))
