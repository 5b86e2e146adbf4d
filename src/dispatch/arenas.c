#include "dispatch/arenas.h"

#include "dispatch/routing.h"
#include "heap/heap.h"

bool dispatch_add_arena_range(const struct arena_range *range, bool is_another_handle)
{
    if (!ranges_add(range, is_another_handle))
        return false;
    if (!routing_has_fact(FACT_HAS_ARENAS))
        routing_add_facts(FACT_HAS_ARENAS);
    return true;
}

bool dispatch_search_arenas(const void *block, struct arena_range *owner)
{
    /* A program may have freed the heap block that held an arena, without destroying the arena. */
    return ranges_find(block, owner) && !heap_is_block_start(block);
}
