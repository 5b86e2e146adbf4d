/* From any address to the class and the descriptor of its granule.
 *
 * A granule that has a class belongs to the heap from end to end, so the class alone tells our
 * pointers from the backend's. A span has its granules to itself, and no two large blocks start in
 * the same one. A leaf covers 4 GiB. Leaves are never unmapped, so readers need no lock. */
#pragma once

#include "base/bits.h"

/* Granules are whole pages on every kernel. */
#define GRANULE_SHIFT 16
#define GRANULE ((size_t)1 << GRANULE_SHIFT)
#define LEAF_GRANULES ((size_t)1 << 16)
/* Linux hands out addresses above 48 bits only to callers that ask for them. */
#define PAGE_MAP_LEAVES (sizeof(void *) > 4 ? (size_t)1 << 16 : 1)

/* What a granule holds. The size classes follow, for the granules of spans. */
enum {
    CLASS_NONE,  /* not the heap's memory; also, no class serves the request */
    CLASS_LARGE, /* large blocks or free runs; also, the class of a block that has no size class */
    CLASS_FIRST,
};

struct page_map_leaf {
    uint8_t size_class[LEAF_GRANULES];
    struct run *run[LEAF_GRANULES];
};

/* The root holds each leaf's distance from `no_classes`. So a missing leaf, whose entry is zero,
 * reads as CLASS_NONE without a test. */
extern HIDDEN struct page_map {
    uint8_t no_classes[LEAF_GRANULES];
    uintptr_t root[PAGE_MAP_LEAVES];
} page_map;

ALWAYS_INLINE size_t page_map_root_index(const void *address)
{
    return (size_t)((uint64_t)(uintptr_t)address >> 32);
}

ALWAYS_INLINE size_t page_map_leaf_index(const void *address)
{
    return (uint32_t)(uintptr_t)address >> GRANULE_SHIFT;
}

/* Another thread may have just added the leaf, and no lock orders that before our use of it. */
ALWAYS_INLINE struct page_map_leaf *page_map_leaf_at(size_t root_index)
{
    return (struct page_map_leaf *)((uintptr_t)page_map.no_classes +
                                    ACQUIRE(page_map.root[root_index]));
}

ALWAYS_INLINE struct page_map_leaf *page_map_leaf(const void *address)
{
    return page_map_leaf_at(page_map_root_index(address) % PAGE_MAP_LEAVES);
}

ALWAYS_INLINE size_t page_map_class(const void *address)
{
    return PEEK(page_map_leaf(address)->size_class[page_map_leaf_index(address)]);
}

/* The rest is for the heap's memory. This gives the span, or the large block that starts in the
 * granule, or NULL. */
ALWAYS_INLINE struct run *page_map_run(const void *address)
{
    return ACQUIRE(page_map_leaf(address)->run[page_map_leaf_index(address)]);
}

ALWAYS_INLINE void page_map_set_run(const void *address, struct run *run)
{
    PUBLISH(page_map_leaf(address)->run[page_map_leaf_index(address)], run);
}

/* The classes of many regions share a cache line, so large blocks never change them. */
ALWAYS_INLINE void page_map_set(const void *address, unsigned size_class, struct run *run)
{
    page_map_set_run(address, run);
    PUBLISH(page_map_leaf(address)->size_class[page_map_leaf_index(address)], (uint8_t)size_class);
}

/* Makes it possible to enter a range. False if memory ran out. */
bool page_map_cover(const void *start, size_t size);

/* For a caller that must not fail once it knows the address: get a spare leaf first (NULL if
 * memory ran out), then spend it. It is kept for later if the address has a leaf already. */
struct page_map_leaf *page_map_spare_leaf(void);
void page_map_cover_with(const void *address, struct page_map_leaf *spare);

/* Gives CLASS_NONE or CLASS_LARGE to the covered granules that lie wholly inside the range. */
void page_map_fill(const void *start, size_t size, unsigned size_class);
