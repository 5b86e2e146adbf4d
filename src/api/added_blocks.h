/* The pools of malloc_addblock. Each program or library has its own, so that one library's blocks
 * do not serve another, whose author may give them to free. An `owner` is any address in that
 * program or library. */
#pragma once

#include "base/compiler.h"

#include <stddef.h>

struct aligned_arena;
struct pool;
extern HIDDEN struct pool *added_pools;

struct aligned_arena *added_search(const void *owner, const void *caller);

/* The arena that the owner draws from, or NULL for the process's heap. A call that names no owner
 * passes its return address as both. */
ALWAYS_INLINE struct aligned_arena *added_pool(const void *owner, const void *caller)
{
    return UNLIKELY(ACQUIRE(added_pools)) ? added_search(owner, caller) : NULL;
}

/* These two are for callers that do without the header, and so give only a return address. If that
 * leads to no pool, they draw from one that another such caller has added. */
const void *added_owner_without_header(const void *caller);
void added_add_without_header(void *memory, size_t size, const void *caller);
