/* Blocks that are a run each: all that are too big, or too strictly aligned, for a span. Up to
 * MEDIUM_MAX they have a size class, so that threads can cache them, unless they are suspect. */
#pragma once

#include "heap/flags.h"
#include "heap/large/page_settings.h"
#include "heap/pages/span.h"

/* `size_class` is CLASS_LARGE if it has none. NULL if memory ran out. `*is_zero`, if given, says
 * whether its pages were clean. */
void *large_allocate(unsigned shard, unsigned size_class, size_t size, size_t align, unsigned flags,
                     bool *is_zero);

/* The same for the commonest call, with no class and no flag. */
void *large_allocate_plainly(unsigned shard, size_t size, size_t align);

void large_free(struct run *run, uint64_t unused_since);

static inline size_t large_usable_size(const struct run *run)
{
    return run->size_class != CLASS_LARGE
               ? size_classes.bytes[run->size_class]
               : (size_t)(run_end(run) - run->block) - page_settings_sentinel_size(run);
}

/* These accept any pointer. The first returns NULL unless a large block starts there. */
static inline struct run *large_at(const void *pointer)
{
    struct run *run = page_map_class(pointer) == CLASS_LARGE ? page_map_run(pointer) : NULL;
    return run && PEEK(run->block) == pointer ? run : NULL;
}

/* Aborts instead of returning NULL. */
static inline struct run *large_find(const void *block)
{
    struct run *run = large_at(block);
    if (UNLIKELY(!run))
        message_abort(DOUBLE_FREE ", or a pointer that is not the start of a block", block);
    return run;
}

/* Whether a large block starts at `base` and reaches `inner`. Another thread may be freeing it. */
bool large_holds(const char *base, const char *inner);
/* Whether it is the last block of its shard to have been freed, whose memory may no longer be ours.
 */
bool large_was_released(const void *pointer);
