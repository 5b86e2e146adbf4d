/* The slow path: starts the library if need be, applies the rules, and calls the mode.
 *
 * `align` is a power of two, or 0 if the caller asked for none. errno is set to ENOMEM on failure,
 * and otherwise kept. */
#pragma once

#include "base/entry.h"
#include "runtime/routing.h"

void *dispatch_allocate_slowly(size_t size, size_t align, enum entry entry);
void *dispatch_allocate_zeroed(size_t size, size_t align, enum entry entry);
/* Accepts NULL. Size 0 gives a minimal block. */
void *dispatch_reallocate(void *block, size_t size, size_t align, enum entry entry);
/* Any of those three, for a caller that these rules name. Takes `enum block_flags`. */
void *dispatch_serve(void *block, size_t size, size_t align, unsigned flags, enum entry entry,
                     rule_set libraries);
void dispatch_free_slowly(void *block);
size_t dispatch_usable_size(void *block);
bool dispatch_trim(size_t pad);

/* Whether the pointer lies in memory of ours, and not the backend's. */
bool dispatch_owns(const void *pointer);

/* The announced entry point plus one, or 0. */
extern HIDDEN THREAD_LOCAL unsigned char dispatch_announced_entry;
extern HIDDEN THREAD_LOCAL const void *dispatch_announced_caller;

/* An entry point that allocates by calling another, as valloc calls memalign, says so first. The
 * report and --diagnose then name the one that the program called, and rules see who called it. */
ALWAYS_INLINE void dispatch_announce(enum entry entry, const void *caller)
{
    if (UNLIKELY(LOAD_RELAXED(routing.names_entries))) {
        dispatch_announced_entry = (unsigned char)(entry + 1);
        dispatch_announced_caller = caller;
    }
}

ALWAYS_INLINE enum entry dispatch_take_announced_entry(enum entry called)
{
    unsigned announced = dispatch_announced_entry;
    if (LIKELY(announced == 0))
        return called;
    dispatch_announced_entry = 0;
    return announced - 1;
}

/* The size passed to a sized free is otherwise ignored: a rule may have put the block in a bigger
 * class. */
ALWAYS_INLINE void dispatch_check_sized_free(void *block, struct sized_free sized)
{
    if (UNLIKELY(settings.diagnose))
        tracked_check_sized_free(block, sized);
}
