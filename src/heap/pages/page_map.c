#include "heap/pages/page_map.h"

#include "heap/pages/metadata.h"

#define LEAF_REACH (GRANULE << PAGE_MAP_LEAF_BITS)

struct page_map_leaf *_Atomic page_map_root[1 << PAGE_MAP_ROOT_BITS];

/* Leaves that turned out not to be needed, chained through their first descriptor. */
static struct lock spares_lock;
static struct page_map_leaf *spares;

struct page_map_leaf *page_map_spare_leaf(void)
{
    lock_acquire(&spares_lock);
    struct page_map_leaf *leaf = spares;
    if (leaf)
        spares = leaf->descriptor[0];
    lock_release(&spares_lock);
    return leaf ? leaf : metadata_reserve(sizeof *leaf);
}

static void keep_spare(struct page_map_leaf *leaf)
{
    lock_acquire(&spares_lock);
    leaf->descriptor[0] = spares;
    spares = leaf;
    lock_release(&spares_lock);
}

void page_map_cover_with(const void *address, struct page_map_leaf *spare)
{
    struct page_map_leaf *none = NULL;
    if (!atomic_compare_exchange_strong(&page_map_root[page_map_root_index(address)], &none, spare))
        keep_spare(spare);
}

static bool cover_address(const void *address)
{
    if (page_map_leaf(address))
        return true;
    struct page_map_leaf *leaf = page_map_spare_leaf();
    if (leaf)
        page_map_cover_with(address, leaf);
    return leaf != NULL;
}

bool page_map_cover(const void *start, size_t size)
{
    for (size_t offset = 0; offset < size; offset += LEAF_REACH) {
        if (!cover_address((const char *)start + offset))
            return false;
    }
    return cover_address((const char *)start + size - 1);
}

void page_map_set(const void *start, size_t granules, unsigned size_class, void *descriptor)
{
    for (size_t i = 0; i < granules; i++) {
        const char *address = (const char *)start + i * GRANULE;
        struct page_map_leaf *leaf = page_map_leaf(address);
        /* Descriptors of vacant granules are never read, so their pages can stay untouched. */
        if (descriptor)
            leaf->descriptor[page_map_leaf_index(address)] = descriptor;
        STORE_RELAXED(leaf->size_class[page_map_leaf_index(address)], (uint8_t)size_class);
    }
}

void page_map_visit_locks(lock_visitor *visit)
{
    visit(&spares_lock);
}
