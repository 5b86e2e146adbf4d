#include "heap/pages/pool.h"

#include "base/huge_pages.h"
#include "base/os.h"
#include "heap/pages/keep.h"

/* The kernel allows a process about 65,000 mappings. After this many splits, we use madvise even in
 * a process with one thread. */
#define SPLITS_MAX 8192

static void adjust(atomic_size_t *gauge, size_t change)
{
    STORE_RELAXED(*gauge, LOAD_RELAXED(*gauge) + change);
}

static void adjust_idle(struct pool *pool, size_t change)
{
    adjust(&pool->idle, change);
    size_t unreported = LOAD_RELAXED(pool->idle) - LOAD_RELAXED(pool->idle_reported);
    if (keep_note_idle(unreported))
        adjust(&pool->idle_reported, unreported);
}

static struct dirt take(struct extent extent)
{
    struct pool *pool = extent.region->pool;
    struct dirt dirt = region_take(extent);
    adjust(&pool->used, extent.granules);
    adjust_idle(pool, dirt.fresh_granules - extent.granules);
    return dirt;
}

static void give(struct extent extent, bool is_clean)
{
    struct pool *pool = extent.region->pool;
    region_give(extent, is_clean);
    adjust(&pool->used, -extent.granules);
    adjust_idle(pool, is_clean ? 0 : extent.granules);
}

static struct dirt hand_out(struct extent extent, enum region_kind kind)
{
    struct dirt dirt = take(extent);
    adjust(&extent.region->pool->fresh, dirt.fresh_granules);
    if (kind == REGION_DENSE)
        adjust(&extent.region->pool->fresh_dense, dirt.fresh_granules);
    UNPOISON(extent.start, extent.granules * GRANULE);
    return dirt;
}

/* The first fit, which packs the oldest regions. A big block takes the smallest region instead, and
 * leaves the bigger ones to bigger blocks. */
static struct extent find(struct pool *pool, const struct run_request *request, enum region_set set,
                          unsigned kinds)
{
    struct extent best = {.granules = request->granules};
    for (struct link *link = pool->regions.first; link; link = link->next) {
        struct region *region = (struct region *)link;
        if (region->free_count < request->granules || !(region->kind & kinds) ||
            (best.region && region->granules >= best.region->granules))
            continue;
        char *start = region_find(region, set, request->granules, request->align);
        if (!start)
            continue;
        best = (struct extent){region, start, request->granules};
        if (request->kind != REGION_BIG)
            break;
    }
    return best;
}

bool pool_take(struct pool *pool, const struct run_request *request, enum region_set set,
               unsigned kinds, struct extent *extent, struct dirt *dirt)
{
    size_t members = set == REGION_IDLE ? LOAD_RELAXED(pool->idle)
                                        : LOAD_RELAXED(pool->granules) - LOAD_RELAXED(pool->used);
    if (members < request->granules || !lock_acquire(&pool->lock))
        return false;
    *extent = find(pool, request, set, kinds);
    if (extent->region)
        *dirt = hand_out(*extent, request->kind);
    lock_release(&pool->lock);
    return extent->region != NULL;
}

bool pool_add(struct pool *pool, struct region *region, const struct run_request *request,
              struct extent *extent, struct dirt *dirt)
{
    if (!lock_acquire(&pool->lock))
        return false;
    region->pool = pool;
    list_append(&pool->regions, &region->link);
    adjust(&pool->granules, region->granules);
    adjust_idle(pool, region->idle_count);
    if (request) {
        *extent = (struct extent){region, align_pointer(region->start, request->align),
                                  request->granules};
        *dirt = hand_out(*extent, request->kind);
    }
    lock_release(&pool->lock);
    return true;
}

void pool_give(struct extent extent, bool is_clean)
{
    struct pool *pool = extent.region->pool;
    POISON(extent.start, extent.granules * GRANULE);
    if (!lock_acquire(&pool->lock))
        return;
    give(extent, is_clean);
    lock_release(&pool->lock);
}

bool pool_take_at(struct extent extent, struct dirt *dirt)
{
    struct pool *pool = extent.region->pool;
    if (!lock_acquire(&pool->lock))
        return false;
    bool is_free = region_is_free(extent);
    if (is_free)
        *dirt = hand_out(extent, REGION_ORDINARY);
    lock_release(&pool->lock);
    return is_free;
}

static void remove_region(struct region *region)
{
    struct pool *pool = region->pool;
    list_remove(&pool->regions, &region->link);
    adjust(&pool->granules, -region->granules);
    adjust(&pool->used, region->free_count - region->granules);
    adjust_idle(pool, -region->idle_count);
}

/* mremap works only on a single mapping. */
static bool can_be_remapped(const struct region *region)
{
    return memory_is_whole_mapping(&region->memory) && region->kind != REGION_DENSE &&
           region->clean_is_zero && !region->is_split;
}

struct region *pool_remove_empty_region(struct pool *pool)
{
    struct region *best = NULL;
    if (!lock_acquire(&pool->lock))
        return NULL;
    for (struct link *link = pool->regions.first; link; link = link->next) {
        struct region *region = (struct region *)link;
        if (region_is_empty(region) && can_be_remapped(region) &&
            region->idle_count > (best ? best->idle_count : 0))
            best = region;
    }
    if (best)
        remove_region(best);
    lock_release(&pool->lock);
    return best;
}

bool pool_remove_region_of(struct extent extent)
{
    struct region *region = extent.region;
    if (!lock_acquire(&region->pool->lock))
        return false;
    bool is_alone =
        region->free_count + extent.granules == region->granules && can_be_remapped(region);
    if (is_alone)
        remove_region(region);
    lock_release(&region->pool->lock);
    return is_alone;
}

/* The run counts as in use while the lock is dropped, which also keeps its region in the list. */
static void purge_run(struct extent run, struct purge_order *order)
{
    static atomic_size_t splits;
    struct region *region = run.region;
    size_t idle = run.granules - take(run).fresh_granules;
    bool may_advise = order->may_advise || !os_is_single_threaded() ||
                      (region->splits_when_replaced && ADD_RELAXED(splits, 1) >= SPLITS_MAX);
    if (!may_advise)
        region_note_replacing(region);
    /* The kernel would fill the hole again, to make a huge page of it. */
    bool ends_advice = may_advise && atomic_exchange(&region->has_huge_page_advice, false);
    STORE_RELAXED(region->was_purged, true);
    lock_release(&region->pool->lock);

    if (ends_advice)
        huge_pages_withdraw(region->start, region->granules * GRANULE);
    bool is_zero = memory_purge(&region->memory, run.start, run.granules * GRANULE, may_advise);

    lock_acquire(&region->pool->lock);
    region->clean_is_zero &= is_zero;
    give(run, true);
    order->enough -= min_size(order->enough, idle);
    order->released = true;
}

/* Unmapping a whole region is cheaper than purging it first. */
static bool is_due_for_release(const struct region *region, const struct purge_order *order)
{
    if (!region_is_empty(region) || region == order->spared)
        return false;
    return region->idle_count == 0 ||
           (order->set == REGION_IDLE && memory_is_whole_mapping(&region->memory) &&
            region->idle_count / 2 < order->enough);
}

static void purge_region(struct region *region, struct purge_order *order)
{
    const char *end = region->start + region->granules * GRANULE;
    while (order->enough > 0 && region->idle_count > 0 && !is_due_for_release(region, order)) {
        struct extent run =
            region_find_to_purge(region, order->set, end, region->pool->unit, order->enough);
        if (run.granules == 0)
            return;
        purge_run(run, order);
        end = run.start;
    }
}

void pool_purge(struct pool *pool, struct purge_order *order)
{
    struct list emptied = {0};
    if (!lock_acquire(&pool->lock))
        return;
    /* Newest first, as searches reach those last. */
    for (struct link *link = pool->regions.last; link;) {
        struct region *region = (struct region *)link;
        purge_region(region, order);
        link = link->previous;
        if (is_due_for_release(region, order)) {
            order->enough -= min_size(order->enough, region->idle_count);
            order->released = true;
            remove_region(region);
            list_append(&emptied, &region->link);
        }
    }
    lock_release(&pool->lock);
    for (struct link *link = emptied.first; link;) {
        struct region *region = (struct region *)link;
        link = link->next;
        struct memory memory = region_destroy(region);
        memory_release(&memory);
    }
}

void pool_mark_stale(struct pool *pool)
{
    if (!lock_acquire(&pool->lock))
        return;
    for (struct link *link = pool->regions.first; link; link = link->next)
        region_mark_stale((struct region *)link);
    lock_release(&pool->lock);
}
