#include "heap/large/direct.h"

#include "heap/small/size_class.h"

#include <string.h>

/* A move keeps only the offset into a page. With this much room in front, which is never touched,
 * the block's granule is wholly ours wherever it lands, and does not hold the memory's first byte.
 */
#define ROOM_IN_FRONT (GRANULE + 1)

/* The room behind lets the memory become a region when the block is freed. */
static size_t memory_size(size_t offset, size_t size, size_t align)
{
    return offset + align + max_size(size, GRANULE) + GRANULE;
}

char *direct_allocate(struct memory *memory, size_t size, size_t align, size_t stagger,
                      enum memory_use use)
{
    if (stagger > 0)
        align = STAGGER_PERIOD;
    if (!memory_obtain(memory, memory_size(ROOM_IN_FRONT + stagger, size, align), use))
        return NULL;
    char *block = align_pointer(memory->base + ROOM_IN_FRONT, align) + stagger;
    if (page_map_cover(block, 1))
        return block;
    memory_release(memory);
    return NULL;
}

char *direct_resize(struct memory *memory, char *block, size_t kept, size_t size, size_t align)
{
    size_t offset = (size_t)(block - memory->base);
    /* A block that was a region's has less room in front. It is shifted once, by whole granules. */
    size_t new_offset = offset < ROOM_IN_FRONT ? offset + GRANULE : offset;
    if (new_offset > PTRDIFF_MAX - size - align - 2 * GRANULE)
        return NULL;
    struct page_map_leaf *spare = page_map_spare_leaf();
    if (!spare)
        return NULL;
    char *moved = NULL;
    if (memory_resize(memory, memory_size(new_offset, size, align))) {
        memory->has_moved |= memory->base + offset != block;
        moved = align_pointer(memory->base + new_offset, align);
        if (moved != memory->base + offset)
            memmove(moved, memory->base + offset, kept);
    }
    page_map_cover_with(moved ? moved : block, spare);
    return moved;
}
