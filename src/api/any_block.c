#include "api/any_block.h"

#include "base/standard.h"
#include "dispatch/arenas.h"
#include "runtime/startup.h"

/* The process's free does not know the heap that a dormant copy has for the main arena. */
static bool is_from_own_heap(const void *block)
{
    return heap_owns(block) && !startup_is_active();
}

void any_block_free_slowly(void *block)
{
    if (fast_free(&routing.main_arena, page_map_class(block), block) ||
        dispatch_free_in_arena(block))
        return;
    (is_from_own_heap(block) ? heap_free : free)(block);
}

size_t any_block_size(void *block)
{
    return is_from_own_heap(block) ? heap_live_size(block) : malloc_usable_size(block);
}
