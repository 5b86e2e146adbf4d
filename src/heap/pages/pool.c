#include "heap/pages/pool.h"

#include "backend/backend.h"
#include "base/os.h"

#define REGION_MIN (2 * MIB / GRANULE)
#define BIG_REGION (16 * MIB / GRANULE)
#define REGION_MAX ((sizeof(void *) > 4 ? 256 : 32) * MIB / GRANULE)

static void *obtain_from_backend(size_t size)
{
    return backend.allocate(size);
}

static void give_back_to_backend(void *base, size_t size)
{
    (void)size;
    backend.release(base);
}

struct pool main_pool = {.source = {obtain_from_backend, give_back_to_backend, 1}};

static size_t source_size(const struct pool *pool, size_t granules)
{
    return (granules + pool->source.unit) * GRANULE;
}

static struct region *obtain_region(struct pool *pool, size_t granules)
{
    granules = round_up(granules, pool->source.unit);
    void *base = pool->source.obtain(source_size(pool, granules));
    if (!base)
        return NULL;
    struct region *region =
        region_create(align_pointer(base, pool->source.unit * GRANULE), granules);
    if (!region) {
        pool->source.give_back(base, source_size(pool, granules));
        return NULL;
    }
    region->pool = pool;
    region->base = base;
    return region;
}

static bool give_back_regions(struct pool *pool, struct list regions)
{
    for (struct link *link = regions.first; link;) {
        struct region *region = (struct region *)link;
        void *base = region->base;
        size_t size = source_size(pool, region->granules);
        link = link->next;
        region_destroy(region);
        pool->source.give_back(base, size);
    }
    return regions.first != NULL;
}

/* Spare address space lets neighbours merge and blocks grow in place. */
static size_t generous_size(const struct pool *pool, size_t needed)
{
    return min_size(max_size(max_size(8 * needed, pool->granules), REGION_MIN), REGION_MAX);
}

/* Powers of two, counting the room to align the region, waste least in a backend's own classes. */
static struct region *obtain_largest_region(struct pool *pool, size_t wanted, size_t needed)
{
    size_t unit = pool->source.unit;
    for (size_t size = (size_t)1 << floor_log2(wanted | 1); size >= 2 * needed + unit; size /= 2) {
        struct region *region = obtain_region(pool, size - unit);
        if (region)
            return region;
    }
    return obtain_region(pool, needed);
}

/* Drops the lock meanwhile. */
static struct region *add_region(struct pool *pool, size_t needed)
{
    size_t wanted = pool->pages_are_locked ? REGION_MIN : generous_size(pool, needed);
    lock_release(&pool->lock);

    /* Under `ulimit -v`, whatever we hold in reserve is missing from the host's own mappings. */
    if (wanted > BIG_REGION)
        os_read_address_limit();
    size_t allowance = os_address_limit() / 64 / GRANULE;
    struct region *region = obtain_largest_region(pool, min_size(wanted, allowance), needed);

    lock_acquire(&pool->lock);
    pool->idle_limit = min_size(POOL_IDLE_MAX / GRANULE, 4 * allowance);
    if (region) {
        list_append(&pool->regions, &region->link);
        pool->granules += region->granules;
        pool->pages_are_locked = !region->clean_is_zero;
    }
    return region;
}

static bool find_run(struct pool *pool, enum region_set set, size_t align, struct extent *extent)
{
    if (set == REGION_IDLE && pool->idle_count < extent->granules)
        return false;
    for (struct link *link = pool->regions.first; link; link = link->next) {
        extent->region = (struct region *)link;
        extent->start = region_find(extent->region, set, extent->granules, align);
        if (extent->start)
            return true;
    }
    return false;
}

static struct dirty_range take_run(struct extent extent)
{
    struct pool *pool = extent.region->pool;
    size_t idle_before = extent.region->idle_count;
    struct dirty_range dirty = region_take(extent.region, extent.start, extent.granules);
    size_t reused = idle_before - extent.region->idle_count;
    UNPOISON(extent.start, extent.granules * GRANULE);
    pool->idle_count -= reused;
    STORE_RELAXED(pool->fresh_count, pool_fresh_count(pool) + extent.granules - reused);
    return dirty;
}

bool pool_take(struct pool *pool, size_t granules, size_t align, struct extent *extent,
               struct dirty_range *dirty)
{
    extent->granules = granules;
    lock_acquire(&pool->lock);
    if (!find_run(pool, REGION_IDLE, align, extent) &&
        !find_run(pool, REGION_FREE, align, extent)) {
        extent->region = add_region(pool, granules + (align - 1) / GRANULE);
        if (!extent->region) {
            lock_release(&pool->lock);
            return false;
        }
        extent->start = align_pointer(extent->region->start, align);
    }
    struct dirty_range taken = take_run(*extent);
    lock_release(&pool->lock);
    if (dirty)
        *dirty = taken;
    return true;
}

bool pool_has_idle_run(struct pool *pool, size_t granules, size_t align)
{
    struct extent extent = {.granules = granules};
    lock_acquire(&pool->lock);
    bool found = find_run(pool, REGION_IDLE, align, &extent);
    lock_release(&pool->lock);
    return found;
}

/* Purges newest regions first, as searches reach them last. Returns the regions that it emptied,
 * to be given back outside the lock. `spared` stays, so that a second free is still recognised. */
static struct list purge(struct pool *pool, enum region_set set, size_t granules,
                         const struct region *spared)
{
    struct list emptied = {0};
    size_t target = pool->idle_count - min_size(granules, pool->idle_count);
    for (struct link *link = pool->regions.last; link;) {
        struct region *region = (struct region *)link;
        link = link->previous;
        if (pool->idle_count > target) {
            size_t idle_before = region->idle_count;
            region_purge(region, set, pool->source.unit, pool->idle_count - target);
            pool->idle_count -= idle_before - region->idle_count;
        }
        if (region->free_count == region->granules && region->idle_count == 0 && region != spared) {
            list_remove(&pool->regions, &region->link);
            list_append(&emptied, &region->link);
            pool->granules -= region->granules;
        }
    }
    return emptied;
}

void pool_give(struct extent extent)
{
    struct pool *pool = extent.region->pool;
    struct list emptied = {0};
    POISON(extent.start, extent.granules * GRANULE);
    lock_acquire(&pool->lock);
    region_give(extent.region, extent.start, extent.granules);
    pool->idle_count += extent.granules;
    if (pool->idle_count > pool->idle_limit) {
        /* Going a little below the limit keeps the next frees from making a system call each. */
        size_t excess = pool->idle_count - pool->idle_limit + pool->idle_limit / 16;
        emptied = purge(pool, REGION_IDLE, excess, extent.region);
    }
    lock_release(&pool->lock);
    give_back_regions(pool, emptied);
}

bool pool_resize(struct extent *extent, size_t granules)
{
    struct region *region = extent->region;
    if (granules < extent->granules) {
        pool_give((struct extent){region, extent->start + granules * GRANULE,
                                  extent->granules - granules});
    } else if (granules > extent->granules) {
        struct extent added = {region, extent->start + extent->granules * GRANULE,
                               granules - extent->granules};
        lock_acquire(&region->pool->lock);
        bool is_free = region_is_free(region, added.start, added.granules);
        if (is_free)
            take_run(added);
        lock_release(&region->pool->lock);
        if (!is_free)
            return false;
    }
    extent->granules = granules;
    return true;
}

bool pool_release(struct pool *pool, size_t granules)
{
    lock_acquire(&pool->lock);
    size_t idle_before = pool->idle_count;
    struct list emptied = purge(pool, REGION_IDLE, granules, NULL);
    bool purged = pool->idle_count < idle_before;
    lock_release(&pool->lock);
    return give_back_regions(pool, emptied) || purged;
}

void pool_decay(struct pool *pool)
{
    lock_acquire(&pool->lock);
    struct list emptied = purge(pool, REGION_STALE, SIZE_MAX, NULL);
    for (struct link *link = pool->regions.first; link; link = link->next)
        region_mark_stale((struct region *)link);
    lock_release(&pool->lock);
    give_back_regions(pool, emptied);
}
