#include "heap/large/direct.h"

#include "backend/backend.h"
#include "heap/pages/page_map.h"

#include <string.h>

/* A granule of room on each side of the block's start makes the granule that holds it wholly ours,
 * wherever the backend puts or moves the allocation. The room in front is never touched. */
static size_t backend_size(size_t offset, size_t size, size_t align)
{
    return offset + align + max_size(size, GRANULE);
}

bool direct_allocate(struct direct *direct, size_t size, size_t capacity, size_t align,
                     size_t stagger, bool zeroed)
{
    if (stagger > 0)
        align = STAGGER_PERIOD;
    size_t total = backend_size(GRANULE + stagger, capacity, align);
    char *base = zeroed ? backend.allocate_zeroed(1, total) : backend.allocate(total);
    if (!base)
        return false;
    char *block = align_pointer(base + GRANULE, align) + stagger;
    if (!page_map_cover(block, 1)) {
        backend.release(base);
        return false;
    }
    *direct = (struct direct){base, block, size, capacity};
    return true;
}

bool direct_resize(struct direct *direct, size_t size, size_t capacity, size_t align)
{
    size_t offset = (size_t)(direct->block - direct->base);
    if (offset > PTRDIFF_MAX - capacity - align - GRANULE)
        return false;
    struct page_map_leaf *spare = page_map_spare_leaf();
    if (!spare)
        return false;
    char *base = backend.resize(direct->base, backend_size(offset, capacity, align));
    if (base) {
        /* Remapping keeps the offset into the page. Anything else may need a shift. */
        char *block = align_pointer(base + offset, align);
        if (block != base + offset)
            memmove(block, base + offset, min_size(size, direct->size));
        *direct = (struct direct){base, block, size, capacity};
    }
    page_map_cover_with(direct->block, spare);
    return base != NULL;
}
