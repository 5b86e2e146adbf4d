/* Tells valgrind's memcheck and AddressSanitizer which bytes of an arena the program may use,
 * through their own interfaces. Only private arenas do this: other processes change a shared one
 * unseen. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* MemorySanitizer does not see this library's writes. So call this for each result that it stores
 * in the program's memory. */
void annotate_written(const void *start, size_t size);

/* LeakSanitizer does not search mapped memory for pointers, unless it is told to. */
void annotate_may_hold_pointers(const void *start, size_t size, bool may_hold);

/* Whether memcheck, AddressSanitizer or ThreadSanitizer is watching. Nothing below is called unless
 * it is. */
bool annotations_are_wanted(void);

/* Between these, the arena may touch its headers. */
void annotate_enter(void);
void annotate_leave(void);

/* ThreadSanitizer cannot see the arena's lock, which orders the uses of a block's addresses. */
void annotate_locked(const void *arena);
void annotate_unlocking(const void *arena);

/* The first also forgets the blocks that the arena had. */
void annotate_arena_begins(const void *arena);
void annotate_arena_ends(const void *arena);

void annotate_forbidden(const void *start, size_t size);
/* Its contents count as uninitialised. */
void annotate_allowed(const void *start, size_t size);

void annotate_allocated(const void *arena, const void *block, size_t size);
void annotate_resized(const void *arena, const void *block, size_t earlier, size_t size);
void annotate_freed(const void *arena, const void *block, size_t usable);

/* The size that the block was asked for with. */
size_t annotated_size(void *block, size_t usable);
