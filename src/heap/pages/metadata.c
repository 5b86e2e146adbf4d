#include "heap/pages/metadata.h"

#include "backend/backend.h"
#include "base/bits.h"
#include "base/lock.h"
#include "base/os.h"
#include "heap/shard.h"

#include <string.h>

#define SLAB_SIZE (128 * KIB)
/* Records come in whole cache lines up to here, and then in powers of two. */
#define LINEAR_MAX KIB
/* Bigger records get a mapping each. */
#define RECYCLED_MAX (32 * KIB)

enum { LINEAR_LISTS = LINEAR_MAX / CACHE_LINE, LISTS = LINEAR_LISTS + 5 };

struct free_record {
    struct free_record *next;
};

static struct store {
    CACHE_ALIGNED struct lock lock;
    char *unused;
    size_t unused_size;
    struct free_record *free[LISTS];
} stores[SHARDS_MAX];

/* When the address space is full, the backend may still have some that the program has freed. */
static void *obtain_for_good(size_t size)
{
    void *memory = os_map(size);
    if (!memory && !backend_is_running)
        memory = backend.allocate_zeroed(1, size + CACHE_LINE);
    return memory ? align_pointer(memory, CACHE_LINE) : NULL;
}

/* May drop the lock meanwhile. If two threads then add a slab, one slab stays untouched. */
static void *cut_from_slab(struct store *store, size_t size)
{
    if (store->unused_size < size || !store->unused) {
        lock_release(&store->lock);
        char *slab = obtain_for_good(SLAB_SIZE);
        lock_acquire(&store->lock);
        if (!slab)
            return NULL;
        store->unused = slab;
        store->unused_size = SLAB_SIZE;
    }
    store->unused += size;
    store->unused_size -= size;
    return store->unused - size;
}

/* Rounds the size up to that of its list. */
static struct free_record **list_for(struct store *store, size_t *size)
{
    if (*size <= LINEAR_MAX) {
        *size = round_up(*size, CACHE_LINE);
        return &store->free[*size / CACHE_LINE - 1];
    }
    unsigned doublings = floor_log2((*size - 1) / LINEAR_MAX);
    *size = 2 * LINEAR_MAX << doublings;
    return &store->free[LINEAR_LISTS + doublings];
}

void *metadata_allocate(unsigned shard, size_t size)
{
    if (size > RECYCLED_MAX)
        return os_map(size);
    struct store *store = &stores[shard];
    struct free_record **list = list_for(store, &size);
    lock_acquire(&store->lock);
    struct free_record *record = *list;
    if (record)
        *list = record->next;
    else
        record = cut_from_slab(store, size);
    lock_release(&store->lock);
    return record;
}

void metadata_free(unsigned shard, void *record, size_t size)
{
    if (size > RECYCLED_MAX) {
        os_unmap(record, size);
        return;
    }
    struct store *store = &stores[shard];
    struct free_record **list = list_for(store, &size);
    struct free_record *freed = record;
    lock_acquire(&store->lock);
    freed->next = *list;
    *list = freed;
    lock_release(&store->lock);
}

void *metadata_reserve(unsigned shard, size_t size)
{
    if (size > RECYCLED_MAX)
        return obtain_for_good(size);
    struct store *store = &stores[shard];
    lock_acquire(&store->lock);
    void *record = cut_from_slab(store, round_up(size, CACHE_LINE));
    lock_release(&store->lock);
    return record;
}

void metadata_after_fork_in_child(void)
{
    /* An empty store works as well as the old one. */
    for (struct store *store = stores; store < stores + SHARDS_MAX; store++) {
        if (lock_is_held(&store->lock))
            memset(store, 0, sizeof *store);
    }
}
