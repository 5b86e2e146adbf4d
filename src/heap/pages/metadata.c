#include "heap/pages/metadata.h"

#include "base/lock.h"
#include "base/os.h"

#define SLAB_SIZE (128 * KIB)

static struct {
    struct lock lock;
    struct metadata store;
} reserved;

static void *cut_from_slab(struct metadata *store, size_t size)
{
    if (store->unused_size < size) {
        char *slab = os_map(SLAB_SIZE);
        if (!slab)
            return NULL;
        store->unused = slab;
        store->unused_size = SLAB_SIZE;
    }
    store->unused += size;
    store->unused_size -= size;
    return store->unused - size;
}

static unsigned list_for(size_t size)
{
    ASSERT(size > 0 && size <= METADATA_RECORD_MAX);
    return floor_log2((size - 1) / CACHE_LINE * 2 + 1);
}

void *metadata_allocate(struct metadata *store, size_t size)
{
    unsigned list = list_for(size);
    void **record = store->free[list];
    if (!record)
        return cut_from_slab(store, (size_t)CACHE_LINE << list);
    store->free[list] = *record;
    return record;
}

void metadata_free(struct metadata *store, void *record, size_t size)
{
    unsigned list = list_for(size);
    *(void **)record = store->free[list];
    store->free[list] = record;
}

void *metadata_reserve(size_t size)
{
    if (size > METADATA_RECORD_MAX)
        return os_map(size);
    lock_acquire(&reserved.lock);
    void *record = cut_from_slab(&reserved.store, round_up(max_size(size, 1), CACHE_LINE));
    lock_release(&reserved.lock);
    return record;
}

void metadata_after_fork_in_child(void)
{
    /* An empty store works as well as the old one. */
    if (lock_is_held(&reserved.lock))
        reserved = (__typeof__(reserved)){0};
}
