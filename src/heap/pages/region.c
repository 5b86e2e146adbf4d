#include "heap/pages/region.h"

#include "backend/backend.h"
#include "heap/pages/shard.h"

#include <errno.h>
#include <string.h>

struct regions regions = {.address_limit = SIZE_MAX, .huge_page_size = 2 * MIB};

static atomic_size_t held_mapped;
static atomic_size_t held_from_backend;

static atomic_size_t *gauge_of(const struct region *region)
{
    return region->is_mapped ? &held_mapped : &held_from_backend;
}

static void update_footprint(struct region *region)
{
    size_t earlier = region->footprint;
    region->footprint = max_size(region->size, region->is_mapped ? 0 : backend_size(region->base));
    ADD_RELAXED(*gauge_of(region), region->footprint - earlier);
}

/* ---- Obtaining and releasing ---- */

bool region_may_be_mapped(void)
{
    return backend.is_anonymous || backend.gives_no_regions;
}

bool region_avoids_backend(void)
{
    return backend.allocate_lasting && thread_is_younger_than(COLD_MS);
}

static bool needs_mapping(enum region_use use)
{
    /* A backend that allocates while it serves us must not be asked again from inside that call. */
    if (use == REGION_ON_HUGE_PAGES || backend_is_running || backend.gives_no_regions)
        return true;
    /* libc's header would spoil a huge page in each region. */
    if (!backend.allocate_lasting)
        return use >= REGION_TO_REMAP && region_may_be_mapped();
    /* jemalloc never gives address space back. */
    return regions.address_limit != SIZE_MAX || use == REGION_TO_REMAP || region_avoids_backend();
}

static void *obtain_from_backend(size_t size, size_t align)
{
    int saved_errno = errno;
    void *base = NULL;
    if (backend.allocate_lasting) {
        base = backend.allocate_lasting(align, size);
    } else {
        backend_is_running++;
        /* Another backend's calloc might touch every page. */
        base = backend.is_anonymous ? backend.allocate_zeroed(1, size) : backend.allocate(size);
        backend_is_running--;
    }
    errno = saved_errno;
    return base;
}

/* The kernel keeps only the offset into a page when it moves a mapping. With a granule in front,
 * the one that the block starts in is wholly ours wherever it lands. */
static size_t lead_for(enum region_use use)
{
    return use == REGION_FOR_GIANT || use == REGION_TO_REMAP ? GRANULE : 0;
}

char *region_start(const struct region *region, enum region_use use)
{
    return align_pointer(region->base + lead_for(use), GRANULE);
}

/* The last byte is in no run. */
char *region_end(const struct region *region)
{
    return (char *)round_down((uintptr_t)region->base + region->size - 1, GRANULE);
}

bool region_obtain(struct region *region, size_t size, enum region_use use)
{
    bool is_mapped = needs_mapping(use);
    bool is_anonymous = is_mapped || backend.is_anonymous;
    size_t align = use >= REGION_FOR_HUGE_PAGES ? regions.huge_page_size : GRANULE;
    size = round_up(size, align) + lead_for(use);
    bool is_aligned_by_source =
        use >= REGION_FOR_HUGE_PAGES && (is_mapped || backend.allocate_lasting);
    size += is_aligned_by_source ? os_page_size() : GRANULE;
    align = is_aligned_by_source ? align : MALLOC_ALIGN;
    *region = (struct region){.base = is_mapped ? os_map_aligned(size, align)
                                                : obtain_from_backend(size, align),
                              .size = size,
                              .is_mapped = is_mapped,
                              .is_on_huge_pages = use == REGION_ON_HUGE_PAGES,
                              .has_had_huge_pages = use == REGION_ON_HUGE_PAGES,
                              .is_anonymous = is_anonymous,
                              .clean_is_zero = is_anonymous};
    if (!region->base)
        return false;
    update_footprint(region);
    if (!page_map_cover(region->base, size)) {
        region_release(region);
        return false;
    }
    page_map_fill(region->base, size, CLASS_LARGE);
    if (region->is_on_huge_pages) {
        os_advise_huge_pages(region->base, size, true);
        ADD_RELAXED(regions.bytes_advised, size);
    }
    return true;
}

void region_release(const struct region *region)
{
    page_map_fill(region->base, region->size, CLASS_NONE);
    UNPOISON(region->base, region->size);
    ADD_RELAXED(*gauge_of(region), -region->footprint);
    if (region->is_mapped)
        os_unmap(region->base, region->size);
    else
        backend.release(region->base);
}

bool region_returns_to_backends_heap(const struct region *region)
{
    return !region->is_mapped && !backend.maps_big_blocks;
}

/* ---- Remapping ---- */

bool region_can_remap(const struct region *region, const char *start)
{
    return !region_returns_to_backends_heap(region) && (size_t)(start - region->base) >= GRANULE;
}

char *region_remap(struct region *region, char *start, size_t size)
{
    /* Once the block has moved there is no way back, so the page map must have room for it. */
    struct page_map_leaf *spare = page_map_spare_leaf();
    if (!spare)
        return NULL;
    size_t offset = (size_t)(start - region->base);
    size_t kept = min_size((size_t)(region_end(region) - start), size);
    size = round_up(offset + size + 2 * GRANULE, GRANULE);
    /* Newer kernels keep huge pages whole when they move a multiple of their size. */
    size = size >= 8 * regions.huge_page_size ? round_up(size, regions.huge_page_size) : size;
    page_map_fill(region->base, region->size, CLASS_NONE);
    UNPOISON(region->base, region->size);
    int saved_errno = errno;
    char *base = region->is_mapped ? os_remap(region->base, region->size, size)
                                   : backend.resize(region->base, size);
    errno = saved_errno;
    if (base) {
        region->base = base;
        region->size = size;
        update_footprint(region);
        /* libc copies a block that the kernel refuses to move, perhaps to another offset. */
        start = align_pointer(base + offset, os_page_size());
        if (start != base + offset)
            memmove(start, base + offset, kept);
    }
    page_map_cover_with(start, spare);
    page_map_cover(region->base, region->size);
    page_map_fill(region->base, region->size, CLASS_LARGE);
    return base ? start : NULL;
}

/* ---- Advice and purging ---- */

/* The kernel cannot undo advice, only give the opposite. So all of the region gets the opposite
 * first, and is then one mapping again after each withdrawal. That also keeps a kernel that gives
 * huge pages unasked from filling in purged holes. */
static void refuse_huge_pages(struct region *region)
{
    if (region->is_on_huge_pages || !region->is_anonymous ||
        __atomic_load_n(&region->has_no_huge_advice, __ATOMIC_ACQUIRE))
        return;
    char *first = (char *)round_down((uintptr_t)region->base, os_page_size());
    os_advise_huge_pages(first, (size_t)(region->base + region->size - first), false);
    /* Parts of a mapping that is split before it has any page may never merge again. */
    if (region->is_mapped || !backend.maps_big_blocks)
        POKE(region->base[region->size - 1], 0);
    PUBLISH(region->has_no_huge_advice, true);
}

void region_advise(struct region *region, char *start, size_t size)
{
    refuse_huge_pages(region);
    POKE(region->has_had_huge_pages, true);
    os_advise_huge_pages(start, size, true);
    ADD_RELAXED(regions.bytes_advised, size);
}

void region_withdraw_advice(struct region *region, char *start, size_t size)
{
    refuse_huge_pages(region);
    os_advise_huge_pages(start, size, region->is_on_huge_pages);
}

void region_purge(struct region *region, char *start, size_t size)
{
    refuse_huge_pages(region);
    /* An emulator may accept the advice and do nothing, and on hugetlb memory the kernel rounds the
     * length down. Both show in a trial on one page. */
    bool is_trusted = PEEK(region->was_purged) || !PEEK(region->clean_is_zero) ||
                      os_purge_and_check(start, os_page_size());
    POKE(region->was_purged, true);
    if (!os_purge(start, size) || !is_trusted)
        POKE(region->clean_is_zero, false);
}

enum page_outcome region_replace(const struct region *region, char *start, size_t size)
{
    /* jemalloc maps with MAP_NORESERVE, and its mappings merge only with their own kind. */
    enum page_outcome outcome =
        os_replace(start, size, !region->is_mapped && backend.allocate_lasting);
    if (outcome == PAGES_ZEROED && (region->is_on_huge_pages || PEEK(region->has_no_huge_advice)))
        os_advise_huge_pages(start, size, region->is_on_huge_pages);
    return outcome;
}

/* ---- Gauges ---- */

size_t regions_held(void)
{
    return LOAD_RELAXED(held_mapped) + LOAD_RELAXED(held_from_backend);
}

size_t regions_held_from_backend(void)
{
    return LOAD_RELAXED(held_from_backend);
}

const struct gauge_term regions_mapped_term = GAUGE_VARIABLE(GAUGE_HELD, held_mapped);
const struct gauge_term regions_from_backend_term = GAUGE_VARIABLE(GAUGE_HELD, held_from_backend);
