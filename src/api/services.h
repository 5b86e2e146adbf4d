/* What the API needs of the process's allocator beyond the standard functions.
 *
 * Under the launcher a linked program holds two copies of the library, and the one that serves it
 * exports standard names only. The other finds that copy among the loaded objects, and calls its
 *
 *     free_aligned_sized(NULL, SERVICES_QUERY, (size_t)&answer)
 *
 * The copies may be of different releases, so members are only ever appended. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define SERVICES_QUERY ((size_t)0x616c6967)

struct aligned_stats;
struct arena_range;

struct services {
    size_t size; /* of this structure */
    void *(*allocate_zeroed)(size_t align, size_t size);
    void *(*reallocate)(void *block, size_t align, size_t size);
    void (*get_stats)(struct aligned_stats *stats, size_t size);
    /* The next call of memalign is made for aligned_malloc. */
    void (*announce_aligned_malloc)(void);

    /* Release 0.1.0 ends here. See arena/ranges.h for these. */
    bool (*add_arena_range)(const struct arena_range *range, bool is_another_handle);
    void (*remove_arena_range)(const struct arena_range *range);
    bool (*is_arena_block)(const void *block);
    /* The next allocation is made for this `enum entry`, which returns to `caller`. NULL if no rule
     * has a library. */
    void (*announce_caller)(unsigned entry, const void *caller);
};

/* NULL unless this copy serves the process. */
const struct services *services_offered(void);
