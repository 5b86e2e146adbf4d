#include "heap/pages/page_map.h"

#include "heap/pages/metadata.h"

#include <string.h>

struct page_map page_map;

/* Leaves that turned out not to be needed. Several threads may each be holding one. */
static struct page_map_leaf *_Atomic spares[16];

void page_map_start(void)
{
    /* A little of the leaf lies above us, for layouts in which mappings grow upwards. */
    size_t below = LEAF_GRANULES - LEAF_GRANULES / 16;
    size_t here = (uintptr_t)&page_map >> GRANULE_SHIFT;
    POKE(page_map.home_first_granule, sizeof(void *) > 4 && here > below ? here - below : 0);
}

/* If two threads make a root at once, one root stays untouched. */
static bool has_root(void)
{
    if (!ACQUIRE(page_map.root))
        __sync_bool_compare_and_swap(&page_map.root, NULL,
                                     metadata_reserve(0, LEAF_GRANULES * sizeof(void *)));
    return ACQUIRE(page_map.root) != NULL;
}

struct page_map_leaf *page_map_spare_leaf(void)
{
    for (size_t i = 0; i < COUNT_OF(spares); i++) {
        struct page_map_leaf *leaf = spares[i] ? atomic_exchange(&spares[i], NULL) : NULL;
        if (leaf)
            return leaf;
    }
    return has_root() ? metadata_reserve(0, sizeof(struct page_map_leaf)) : NULL;
}

void page_map_cover_with(const void *address, struct page_map_leaf *spare)
{
    struct page_map_leaf **root = ACQUIRE(page_map.root);
    if (!page_map_leaf(address) &&
        __sync_bool_compare_and_swap(&root[page_map_root_index(address)], NULL, spare))
        return;
    for (size_t i = 0; i < COUNT_OF(spares) && spare; i++)
        spare = atomic_exchange(&spares[i], spare);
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
    for (size_t granule = 0; granule < size / GRANULE; granule += LEAF_GRANULES) {
        if (!cover_address((const char *)start + granule * GRANULE))
            return false;
    }
    return cover_address((const char *)start + size - 1);
}

void page_map_set(const void *start, size_t granules, unsigned size_class, void *descriptor)
{
    for (size_t i = 0; i < granules; i++) {
        const char *address = (const char *)start + i * GRANULE;
        struct page_map_leaf *leaf = page_map_leaf(address);
        leaf->descriptor[page_map_leaf_index(address)] = descriptor;
        POKE(leaf->size_class[page_map_leaf_index(address)], (uint8_t)size_class);
    }
}

void page_map_fill(const void *start, size_t granules, unsigned size_class)
{
    for (size_t done = 0; done < granules;) {
        const char *address = (const char *)start + done * GRANULE;
        struct page_map_leaf *leaf = page_map_leaf(address);
        size_t first = page_map_leaf_index(address);
        size_t count = min_size(granules - done, LEAF_GRANULES - first);
        if (leaf)
            memset(leaf->size_class + first, (int)size_class, count);
        done += count;
    }
}
