#include "heap/pages/metadata.h"

#include "backend/backend.h"
#include "base/bits.h"
#include "base/os.h"

#define SLAB_SIZE (256 * KIB)
/* Bigger records get a mapping each. */
#define RECYCLED_MAX (8 * KIB)

struct free_record {
    struct free_record *next;
};

static struct {
    struct lock lock;
    char *unused;
    size_t unused_size;
    struct free_record *free_by_lines[RECYCLED_MAX / CACHE_LINE + 1];
} store;

void *metadata_reserve(size_t size)
{
    void *memory = os_map(size);
    if (!memory)
        memory = backend.allocate_zeroed(1, size + CACHE_LINE);
    return memory ? align_pointer(memory, CACHE_LINE) : NULL;
}

/* May drop the lock meanwhile. If two threads then add a slab, one slab stays untouched. */
static void *cut_from_slab(size_t size)
{
    if (store.unused_size < size) {
        lock_release(&store.lock);
        char *slab = metadata_reserve(SLAB_SIZE);
        lock_acquire(&store.lock);
        if (!slab)
            return NULL;
        store.unused = slab;
        store.unused_size = SLAB_SIZE;
    }
    store.unused += size;
    store.unused_size -= size;
    return store.unused - size;
}

void *metadata_allocate(size_t size)
{
    if (size > RECYCLED_MAX)
        return os_map(size);
    size = round_up(size, CACHE_LINE);
    struct free_record **list = &store.free_by_lines[size / CACHE_LINE];
    lock_acquire(&store.lock);
    struct free_record *record = *list;
    if (record)
        *list = record->next;
    else
        record = cut_from_slab(size);
    lock_release(&store.lock);
    return record;
}

void metadata_free(void *record, size_t size)
{
    if (size > RECYCLED_MAX) {
        os_unmap(record, size);
        return;
    }
    struct free_record **list = &store.free_by_lines[round_up(size, CACHE_LINE) / CACHE_LINE];
    struct free_record *freed = record;
    lock_acquire(&store.lock);
    freed->next = *list;
    *list = freed;
    lock_release(&store.lock);
}

void metadata_visit_locks(lock_visitor *visit)
{
    visit(&store.lock);
}
