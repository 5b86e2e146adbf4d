/* From any address to the class and the descriptor of its granule.
 *
 * A granule that has a class belongs to the heap from end to end, so the class alone tells our
 * pointers from the backend's. Leaves are never unmapped, so readers need no lock. */
#pragma once

#include "base/lock.h"
#include "heap/small/size_class.h"

/* Linux hands out addresses above 48 bits only to callers that ask for them. */
#if UINTPTR_MAX > UINT32_MAX
#define PAGE_MAP_LEAF_BITS 16
#define PAGE_MAP_ROOT_BITS 16
#else
#define PAGE_MAP_LEAF_BITS 12
#define PAGE_MAP_ROOT_BITS 4
#endif

struct page_map_leaf {
    _Atomic uint8_t size_class[1 << PAGE_MAP_LEAF_BITS];
    void *descriptor[1 << PAGE_MAP_LEAF_BITS];
};

extern HIDDEN struct page_map_leaf *_Atomic page_map_root[1 << PAGE_MAP_ROOT_BITS];

ALWAYS_INLINE size_t page_map_root_index(const void *address)
{
    return ((uintptr_t)address >> (GRANULE_SHIFT + PAGE_MAP_LEAF_BITS)) %
           (1U << PAGE_MAP_ROOT_BITS);
}

ALWAYS_INLINE size_t page_map_leaf_index(const void *address)
{
    return ((uintptr_t)address >> GRANULE_SHIFT) % (1U << PAGE_MAP_LEAF_BITS);
}

ALWAYS_INLINE struct page_map_leaf *page_map_leaf(const void *address)
{
    return LOAD_RELAXED(page_map_root[page_map_root_index(address)]);
}

ALWAYS_INLINE size_t page_map_class(const void *address)
{
    struct page_map_leaf *leaf = page_map_leaf(address);
    if (UNLIKELY(!leaf))
        return CLASS_NONE;
    return LOAD_RELAXED(leaf->size_class[page_map_leaf_index(address)]);
}

/* Only for an address that has a class. */
ALWAYS_INLINE void *page_map_descriptor(const void *address)
{
    return page_map_leaf(address)->descriptor[page_map_leaf_index(address)];
}

/* Makes page_map_set possible on a range. False if memory ran out. */
bool page_map_cover(const void *start, size_t size);

/* For a caller that must not fail once it knows the address: get a spare leaf first (NULL if
 * memory ran out), then spend it. It is kept for later if the address has a leaf already. */
struct page_map_leaf *page_map_spare_leaf(void);
void page_map_cover_with(const void *address, struct page_map_leaf *spare);

void page_map_set(const void *start, size_t granules, unsigned size_class, void *descriptor);

void page_map_visit_locks(lock_visitor *visit);
