#include "heap/large/resize.h"

#include "heap/pages/account.h"
#include "heap/pages/contents.h"
#include "heap/pages/page_heap.h"
#include "heap/pages/region.h"

#define COPY_STEP (4 * MIB)

static size_t run_size_for(const struct run *run, size_t size, bool is_suspect)
{
    size_t page = os_page_size();
    return round_up((size_t)(run->block - run->start) + size, page) + (is_suspect ? page : 0);
}

/* With the lock held, which it drops. The block no longer has the size of a class. */
static void finish_and_unlock(struct run *run, size_t old_usable, size_t change)
{
    run->size_class = CLASS_LARGE;
    ADJUST(run->shard->handed_out, large_usable_size(run) - old_usable);
    bounds_unlock(run->shard, change);
}

/* With the lock held. `free` is how much is free behind the run. */
static bool can_remap(const struct run *run, size_t free, size_t align)
{
    return !run->before && run_end(run) + free == region_end(run->region) &&
           align <= os_page_size() && region_can_remap(run->region, run->start);
}

/* With the lock held, which it drops meanwhile. The run must start a region whose rest is free. */
static bool remap(struct run *run, size_t run_size)
{
    struct shard *shard = run->shard;
    page_map_set_run(run->start, NULL);
    shard_unlock(shard);
    /* The kernel moves only one mapping at a time. */
    char *start =
        page_settings_are_found(run) ? NULL : region_remap(run->region, run->start, run_size);
    size_t size = start ? (size_t)(region_end(run->region) - start) : run->size;
    if (start && !page_map_cover(start, size))
        run->flags |= RUN_LOST;
    shard_lock(shard);
    if (start) {
        POKE(run->block, start + (run->block - run->start));
        shard->held += size - run->size;
        ADJUST(shard->resident, size - run->size);
        run->start = start;
        run->size = size;
    }
    page_map_set_run(run->start, run);
    return start != NULL;
}

/* What a block leaves of its own region could never hold another one like it. */
static void shrink_region(struct run *run, size_t size, size_t align)
{
    size_t usable = large_usable_size(run);
    if (!policy_shrinks_region(run->region->size, size, regions.address_limit) ||
        !shard_lock(run->shard))
        return;
    runs_settle(run->shard);
    size_t free = runs_free_behind(run, SIZE_MAX);
    if (can_remap(run, free, align) && runs_have_descriptors(run->shard)) {
        runs_extend(run, free, &(struct prior_state){0});
        remap(run, run_size_for(run, size, true));
    }
    finish_and_unlock(run, usable, 0);
}

static void shrink(struct run *run, size_t size, size_t align)
{
    if (run->size >= REMAPS_FROM)
        shrink_region(run, size, align);
    size_t usable = large_usable_size(run);
    size_t kept = run_size_for(run, size, run->flags & RUN_SUSPECT);
    enum page_outcome outcome =
        page_settings_end(run, run->start + kept - page_settings_sentinel_size(run));
    if ((run->flags & RUN_LOST) || !shard_lock(run->shard))
        return;
    if (kept < run->size && runs_have_descriptors(run->shard)) {
        struct run *tail = runs_split_back(run, run->size - kept);
        tail->flags = run->flags & (RUN_ZEROED | RUN_FRESH);
        if (outcome == PAGES_ZEROED) {
            runs_give_clean(tail);
        } else {
            fills_look(tail, tail->start, tail->size);
            fills_note_freed(tail);
            runs_give_dirty(tail, os_milliseconds());
        }
    }
    finish_and_unlock(run, usable, usable - size);
}

/* A block that the program has filled, and that grows by a modest factor, will be filled again. */
static bool growth_will_be_filled(struct run *run, size_t usable, size_t size)
{
    return size >= 2 * regions.huge_page_size && size / 3 <= usable &&
           !((run->flags & RUN_SUSPECT) && page_settings_are_found(run)) &&
           contents_look_filled(run->block, usable);
}

static bool grow(struct run *run, size_t size, size_t align)
{
    struct shard *shard = run->shard;
    size_t usable = large_usable_size(run);
    size_t old_size = run->size;
    size_t roomy = policy_grown_size(usable, size);
    bool is_suspect = (run->flags & RUN_SUSPECT) || page_settings_are_suspect(roomy);
    size_t wanted = excess_over(run_size_for(run, roomy, is_suspect), old_size);
    if (!shard_lock(shard))
        return false;
    run->flags |= RUN_GROWN;
    size_t needed = excess_over(run_size_for(run, size, is_suspect), old_size);
    runs_settle(shard);
    size_t free = runs_have_descriptors(shard) ? runs_free_behind(run, wanted) : 0;
    bool fits = free >= needed;
    if (!fits && !can_remap(run, free, align)) {
        shard_unlock(shard);
        return false;
    }
    struct prior_state prior = {0};
    runs_extend(run, min_size(free, wanted), &prior);
    size_t extended = run->size;
    fits =
        fits || remap(run, old_size + wanted) || (needed < wanted && remap(run, old_size + needed));
    prior.clean += run->size - extended;
    pages_note_clean(run, run->size - old_size, &prior);
    fills_note_taken(run, run->size - old_size);
    run->flags |= fits && is_suspect ? RUN_SUSPECT : 0;
    finish_and_unlock(run, usable, run->size - old_size);
    if (fits && prior.clean > 0 && growth_will_be_filled(run, usable, size))
        pages_advise(run);
    return fits;
}

/* The change may be negative. */
static void count_as_live(struct shard *shard, size_t change)
{
    if (shard_lock(shard)) {
        ADJUST(shard->handed_out, change);
        ADJUST(shard->resident, change);
        shard_unlock(shard);
    }
}

/* The old pages go back as the new ones fill, so the old block is left out of the peak. */
static void *move(struct run *run, size_t size, size_t align, unsigned flags, unsigned shard)
{
    size_t usable = large_usable_size(run);
    size_t roomy = size > usable ? policy_grown_size(usable, size) : size;
    bool is_zero = false;
    count_as_live(run->shard, -usable);
    char *moved = large_allocate(shard, CLASS_LARGE, roomy, align, flags, &is_zero);
    count_as_live(run->shard, usable);
    if (!moved)
        return NULL;
    UNPOISON(run->block, usable);
    size = min_size(size, usable);
    for (size_t done = 0; done < size; done += COPY_STEP) {
        contents_copy(moved + done, run->block + done, min_size(size - done, COPY_STEP), is_zero);
        if (is_zero && done + COPY_STEP < size && account_may_advise())
            os_purge(run->start + done, COPY_STEP);
    }
    run->flags = (run->flags & (uint8_t) ~(RUN_FRESH | RUN_ZEROED)) | RUN_MOVED;
    large_free(run, os_milliseconds());
    return moved;
}

void *large_resize(struct run *run, size_t size, size_t align, unsigned flags, unsigned shard)
{
    bool has_class = !(flags & BLOCK_HUGE) && size_class_for(size, align) != CLASS_NONE;
    if (large_stays(run, size, align)) {
        UNPOISON(run->block, size);
        return run->block;
    }
    if (is_aligned(run->block, align) && !(run->flags & RUN_LOST)) {
        bool shrinks = size <= large_usable_size(run);
        if (shrinks && has_class && size <= SMALL_MAX)
            return NULL;
        if (shrinks)
            shrink(run, size, align);
        if (shrinks || grow(run, size, align)) {
            UNPOISON(run->block, size);
            POISON(run->block + size, large_usable_size(run) - size);
            return run->block;
        }
    }
    /* glibc would not have touched the pages of a suspect. */
    return has_class && (size <= SPAN_BLOCK_MAX || !(run->flags & RUN_SUSPECT))
               ? NULL
               : move(run, size, align, flags, shard);
}
