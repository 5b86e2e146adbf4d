#include "heap/pages/page_map.h"

#include "heap/pages/metadata.h"

struct page_map page_map;

/* Leaves that turned out not to be needed. Several threads may each be holding one. */
static struct page_map_leaf *_Atomic spares[16];

static bool is_covered(const void *address)
{
    return page_map_leaf(address)->size_class != page_map.no_classes;
}

struct page_map_leaf *page_map_spare_leaf(void)
{
    for (size_t i = 0; i < COUNT_OF(spares); i++) {
        struct page_map_leaf *leaf = spares[i] ? atomic_exchange(&spares[i], NULL) : NULL;
        if (leaf)
            return leaf;
    }
    return metadata_reserve(sizeof(struct page_map_leaf));
}

void page_map_cover_with(const void *address, struct page_map_leaf *spare)
{
    uintptr_t *entry = &page_map.root[page_map_root_index(address) % PAGE_MAP_LEAVES];
    if (!is_covered(address) &&
        __sync_bool_compare_and_swap(entry, 0, (uintptr_t)spare - (uintptr_t)page_map.no_classes))
        return;
    for (size_t i = 0; i < COUNT_OF(spares) && spare; i++)
        spare = atomic_exchange(&spares[i], spare);
}

static bool cover_address(const void *address)
{
    if (is_covered(address))
        return true;
    struct page_map_leaf *leaf = page_map_spare_leaf();
    if (leaf)
        page_map_cover_with(address, leaf);
    return leaf != NULL;
}

bool page_map_cover(const void *start, size_t size)
{
    for (size_t granule = 0; granule < size / GRANULE; granule += LEAF_GRANULES) {
        if (!cover_address((const char *)start + granule * GRANULE))
            return false;
    }
    return cover_address((const char *)start + size - 1);
}

void page_map_fill(const void *start, size_t size, unsigned size_class)
{
    uintptr_t end = round_down((uintptr_t)start + size, GRANULE);
    for (uintptr_t address = round_up((uintptr_t)start, GRANULE); address < end;) {
        const void *first = (const void *)address;
        size_t index = page_map_leaf_index(first);
        size_t count = min_size((end - address) / GRANULE, LEAF_GRANULES - index);
        if (is_covered(first))
            POKE_BYTES(&page_map_leaf(first)->size_class[index], (uint8_t)size_class, count);
        address += count * GRANULE;
    }
}
