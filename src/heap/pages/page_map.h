/* From any address to the class and the descriptor of its granule.
 *
 * A granule that has a class belongs to the heap from end to end, so the class alone tells our
 * pointers from the backend's. A leaf covers 4 GiB. The home leaf covers the addresses just below
 * this library, where the kernel puts new mappings, and takes one load. Other leaves hang from a
 * root. Leaves are never unmapped, so readers need no lock. */
#pragma once

#include "base/compiler.h"
#include "heap/pages/granule.h"

#define LEAF_GRANULES ((size_t)1 << 16)

/* What a granule holds. The size classes follow. */
enum {
    CLASS_NONE,   /* not the heap's memory; also, no class serves the request */
    CLASS_VACANT, /* the heap's memory, where no live block starts */
    CLASS_LARGE,  /* a large block starts in the granule */
    CLASS_FIRST,
};

struct page_map_leaf {
    uint8_t size_class[LEAF_GRANULES];
    void *descriptor[LEAF_GRANULES];
};

extern HIDDEN struct page_map {
    size_t home_first_granule;
    struct page_map_leaf **root;
    struct page_map_leaf home;
} page_map;

/* Below LEAF_GRANULES if the address is in the home leaf. */
ALWAYS_INLINE size_t page_map_home_index(const void *address)
{
    return ((uintptr_t)address >> GRANULE_SHIFT) - PEEK(page_map.home_first_granule);
}

/* Linux hands out addresses above 48 bits only to callers that ask for them. */
ALWAYS_INLINE size_t page_map_root_index(const void *address)
{
    return page_map_home_index(address) / LEAF_GRANULES % LEAF_GRANULES;
}

ALWAYS_INLINE size_t page_map_leaf_index(const void *address)
{
    return page_map_home_index(address) % LEAF_GRANULES;
}

/* NULL if the heap has never had memory near the address. */
ALWAYS_INLINE struct page_map_leaf *page_map_leaf(const void *address)
{
    if (LIKELY(page_map_home_index(address) < LEAF_GRANULES))
        return &page_map.home;
    /* Another thread may have just added the root or the leaf, and no lock orders the zeroing of
     * that memory before our use of it. */
    struct page_map_leaf **root = ACQUIRE(page_map.root);
    return root ? ACQUIRE(root[page_map_root_index(address)]) : NULL;
}

ALWAYS_INLINE size_t page_map_class(const void *address)
{
    struct page_map_leaf *leaf = page_map_leaf(address);
    return LIKELY(leaf) ? PEEK(leaf->size_class[page_map_leaf_index(address)]) : CLASS_NONE;
}

/* Only for an address in a span, or in the granule where a large block starts. */
ALWAYS_INLINE void *page_map_descriptor(const void *address)
{
    return page_map_leaf(address)->descriptor[page_map_leaf_index(address)];
}

/* For one granule that is covered. It keeps its descriptor. */
ALWAYS_INLINE void page_map_set_class(const void *address, unsigned size_class)
{
    POKE(page_map_leaf(address)->size_class[page_map_leaf_index(address)], (uint8_t)size_class);
}

void page_map_start(void);

/* Makes it possible to enter a range. False if memory ran out. */
bool page_map_cover(const void *start, size_t size);

/* For a caller that must not fail once it knows the address: get a spare leaf first (NULL if
 * memory ran out), then spend it. It is kept for later if the address has a leaf already. */
struct page_map_leaf *page_map_spare_leaf(void);
void page_map_cover_with(const void *address, struct page_map_leaf *spare);

void page_map_set(const void *start, size_t granules, unsigned size_class, void *descriptor);

/* For CLASS_NONE and CLASS_VACANT, which have no descriptor. Skips what is not covered. */
void page_map_fill(const void *start, size_t granules, unsigned size_class);
