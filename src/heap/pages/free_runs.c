#include "heap/pages/free_runs.h"

#include "heap/pages/fills.h"
#include "heap/pages/region.h"

/* A search looks at so many runs of one list, and so many neighbours of one run. That bounds its
 * cost, however many runs there are. */
enum { LOOKS_MAX = 6 };

/* ---- Descriptors ---- */

ALWAYS_INLINE void recycle(struct run *run)
{
    struct shard *shard = run->shard;
    ASSERT(!run->is_aging);
    run->link.next = shard->spare_runs;
    shard->spare_runs = &run->link;
    shard->spare_run_count++;
}

bool runs_add_descriptors(struct shard *shard)
{
    while (shard->spare_run_count < DESCRIPTORS_PER_CALL) {
        struct run *run = metadata_allocate(&shard->records, sizeof *run);
        if (!run)
            return false;
        *run = (struct run){.shard = shard};
        recycle(run);
    }
    return true;
}

/* A taken run between these two, either of which may be NULL. */
ALWAYS_INLINE struct run *create(struct shard *shard, struct region *region, char *start,
                                 size_t size, struct run *before, struct run *after)
{
    ASSERT(shard->spare_run_count > 0);
    struct run *run = (struct run *)shard->spare_runs;
    shard->spare_runs = run->link.next;
    shard->spare_run_count--;
    run->region = region;
    run->start = start;
    run->size = size;
    run->state = RUN_TAKEN;
    run->flags = 0;
    run->before = before;
    run->after = after;
    if (before)
        before->after = run;
    if (after)
        after->before = run;
    return run;
}

ALWAYS_INLINE struct run *split_front(struct run *run, size_t size)
{
    ASSERT(size > 0 && size < run->size);
    run->start += size;
    run->size -= size;
    return create(run->shard, run->region, run->start - size, size, run->before, run);
}

struct run *runs_split_back(struct run *run, size_t size)
{
    ASSERT(size > 0 && size < run->size);
    run->size -= size;
    return create(run->shard, run->region, run_end(run), size, run, run->after);
}

ALWAYS_INLINE void absorb(struct run *run, struct run *neighbour)
{
    if (neighbour == run->before) {
        ASSERT(run_end(neighbour) == run->start);
        run->start = neighbour->start;
        run->before = neighbour->before;
        if (run->before)
            run->before->after = run;
    } else {
        ASSERT(neighbour == run->after && run_end(run) == neighbour->start);
        run->after = neighbour->after;
        if (run->after)
            run->after->before = run;
    }
    run->size += neighbour->size;
    recycle(neighbour);
}

/* ---- The lists by size: one for each of the first few sizes, and then four per doubling ---- */

ALWAYS_INLINE unsigned list_for(size_t size)
{
    size_t pages = size / (4 * KIB);
    unsigned shift = floor_log2(pages | 4) - 2;
    return (unsigned)min_size(4 * (size_t)shift + (pages >> shift), RUN_LISTS - 1);
}

ALWAYS_INLINE void enlist(struct free_runs *free, struct run *run, unsigned list)
{
    struct link *head = &free->heads[list];
    run->list = (uint8_t)list;
    run->link = (struct link){.next = head->next, .previous = head};
    if (head->next)
        head->next->previous = &run->link;
    head->next = &run->link;
    free->occupied |= UINT64_C(1) << list;
}

ALWAYS_INLINE void delist(struct free_runs *free, const struct run *run)
{
    struct link link = run->link;
    link.previous->next = link.next;
    if (link.next)
        link.next->previous = link.previous;
    else if (link.previous == &free->heads[run->list])
        free->occupied &= ~(UINT64_C(1) << run->list);
}

/* For a run whose size has changed. */
ALWAYS_INLINE void relist(struct free_runs *free, struct run *run)
{
    unsigned list = list_for(run->size);
    if (list != run->list) {
        delist(free, run);
        enlist(free, run, list);
    }
}

/* ---- The lists by age ---- */

ALWAYS_INLINE struct list *aging_list(const struct run *run)
{
    return run->state == RUN_CLEAN ? &run->shard->empty_regions : &run->shard->dirty_list;
}

void runs_start_aging(struct run *run, uint64_t unused_since)
{
    ASSERT(!run->is_aging);
    struct list *list = aging_list(run);
    run->is_aging = true;
    run->unused_since = unused_since;
    /* What comes from a sleeper's cache is old already, and must not wait behind the rest. */
    bool is_old = list->last && unused_since + COLD_MS < run_by_age(list->last)->unused_since;
    (is_old ? list_prepend : list_append)(list, &run->by_age);
    if (run->state == RUN_DIRTY && (is_old || !run->shard->past_spans))
        run->shard->past_spans = &run->by_age;
}

inline void runs_stop_aging(struct run *run)
{
    if (!run->is_aging)
        return;
    run->is_aging = false;
    if (run->shard->past_spans == &run->by_age)
        run->shard->past_spans = run->by_age.next;
    list_remove(aging_list(run), &run->by_age);
}

struct run *runs_oldest_dirty(struct shard *shard)
{
    while (shard->past_spans && run_by_age(shard->past_spans)->state == RUN_SPAN)
        shard->past_spans = shard->past_spans->next;
    return run_by_age(shard->past_spans);
}

static unsigned last_list(uint64_t lists)
{
    return 63U - (unsigned)__builtin_clzll(lists);
}

struct run *runs_big_dirty(const struct shard *shard)
{
    const struct free_runs *dirty = &shard->free[RUN_DIRTY];
    return dirty->occupied ? (struct run *)dirty->heads[last_list(dirty->occupied)].next : NULL;
}

/* ---- Taking ---- */

static NOINLINE void leave_front_free(struct run *run, size_t size)
{
    struct run *front = split_front(run, size);
    front->state = run->state;
    enlist(&run->shard->free[run->state], front, list_for(size));
    if (run->is_aging) {
        front->is_aging = true;
        front->unused_since = run->unused_since;
        list_insert_after(aging_list(run), &run->by_age, &front->by_age);
    }
}

/* What stays free behind the part keeps the descriptor, and so its place in the dirty list. */
ALWAYS_INLINE struct run *cut(struct shard *shard, struct run *run, enum run_state state,
                              char *start, size_t size, struct prior_state *prior)
{
    ASSERT(run->state == state && size > 0 && start >= run->start && start + size <= run_end(run));
    if (state == RUN_DIRTY) {
        ADJUST(shard->dirty, -size);
        prior->size = size;
    } else {
        runs_stop_aging(run);
        ADJUST(shard->resident, size);
        prior->clean += size;
        prior->size = PEEK(run->region->clean_is_zero) ? 0 : size;
    }
    if (UNLIKELY(start != run->start))
        leave_front_free(run, (size_t)(start - run->start));
    UNPOISON(start, size);
    if (size < run->size) {
        struct run *taken = split_front(run, size);
        relist(&shard->free[state], run);
        return taken;
    }
    delist(&shard->free[state], run);
    runs_stop_aging(run);
    run->state = RUN_TAKEN;
    run->flags = 0;
    return run;
}

struct run *runs_cut(struct run *run, char *start, size_t size, struct prior_state *prior)
{
    return cut(run->shard, run, run->state, start, size, prior);
}

/* The first address in the free run at which the request may start, or else the run's end. */
ALWAYS_INLINE char *first_place(const struct run *run, const struct run_request *request)
{
    if (UNLIKELY(request->leads_region) && run->before)
        return run_end(run);
    /* Another block may start in the run's first granule, or in its last. */
    size_t offset = gap_to_alignment(run->start, request->align);
    while (offset < run->size && UNLIKELY(page_map_run(run->start + offset)))
        offset += 1 + gap_to_alignment(run->start + offset + 1, max_size(request->align, GRANULE));
    return run->start + min_size(offset, run->size);
}

ALWAYS_INLINE struct run *cut_if_it_fits(struct run *run, enum run_state state,
                                         const struct run_request *request,
                                         struct prior_state *prior)
{
    char *start = first_place(run, request);
    if ((size_t)(run_end(run) - start) < request->size + request->room)
        return NULL;
    return cut(run->shard, run, state, start, request->size, prior);
}

ALWAYS_INLINE struct run *take_close_fit(struct shard *shard, enum run_state state,
                                         const struct run_request *request,
                                         struct prior_state *prior)
{
    const struct free_runs *free = &shard->free[state];
    uint64_t lists = free->occupied & UINT64_MAX << list_for(request->size + request->room);
    for (; lists != 0; lists &= lists - 1) {
        struct link *link = free->heads[__builtin_ctzll(lists)].next;
        for (int looks = 0; link && looks < LOOKS_MAX; looks++, link = link->next) {
            struct run *run = cut_if_it_fits((struct run *)link, state, request, prior);
            if (run)
                return run;
        }
    }
    return NULL;
}

struct run *runs_take_dirty(struct shard *shard, const struct run_request *request,
                            struct prior_state *prior)
{
    if (UNLIKELY(!runs_have_descriptors(shard)))
        return NULL;
    /* After a block that had grown, the next is likely to need the same room. */
    bool had_grown = shard->parked && (shard->parked->flags & RUN_GROWN);
    struct run *run = runs_settle(shard);
    if (UNLIKELY(had_grown) && !request->is_span &&
        (run = cut_if_it_fits(run, RUN_DIRTY, request, prior)))
        return run;
    return take_close_fit(shard, RUN_DIRTY, request, prior);
}

struct run *runs_take_clean(struct shard *shard, const struct run_request *request,
                            struct prior_state *prior)
{
    return runs_have_descriptors(shard) ? take_close_fit(shard, RUN_CLEAN, request, prior) : NULL;
}

size_t runs_free_behind(const struct run *run, size_t enough)
{
    size_t free = 0;
    for (int looks = 0; looks < LOOKS_MAX && free < enough && run_is_free(run->after); looks++) {
        run = run->after;
        free += run->size;
    }
    return free;
}

void runs_extend(struct run *run, size_t more, struct prior_state *prior)
{
    while (more > 0) {
        size_t size = min_size(more, run->after->size);
        size_t earlier = prior->size;
        struct run *next = runs_cut(run->after, run_end(run), size, prior);
        prior->size = prior->size > 0 ? run->size + size : earlier;
        absorb(run, next);
        more -= size;
    }
}

/* Starts in the run if it can, and otherwise in the free one before it. */
static struct run *take_around(struct run *run, const struct run_request *request,
                               struct prior_state *prior)
{
    for (int looks = 0; looks < 2 && run_is_free(run); looks++, run = run->before) {
        char *start = first_place(run, request);
        size_t own = (size_t)(run_end(run) - start);
        size_t missing = excess_over(request->size + request->room, own);
        if (own > 0 && runs_free_behind(run, missing) >= missing) {
            run = runs_cut(run, start, min_size(own, request->size), prior);
            runs_extend(run, request->size - run->size, prior);
            return run;
        }
    }
    return NULL;
}

struct run *runs_take_mixed(struct shard *shard, const struct run_request *request,
                            struct prior_state *prior)
{
    const struct free_runs *dirty = &shard->free[RUN_DIRTY];
    uint64_t lists = runs_have_descriptors(shard) ? dirty->occupied : 0;
    struct run *run = NULL;
    for (int looks = 0; !run && lists != 0 && looks < LOOKS_MAX; looks++) {
        run = take_around((struct run *)dirty->heads[last_list(lists)].next, request, prior);
        lists &= ~(UINT64_C(1) << last_list(lists));
    }
    return run;
}

/* ---- Giving ---- */

/* The joined run is as old as its oldest part. Otherwise a block that comes and goes at one end
 * would keep all the rest from decaying. */
ALWAYS_INLINE struct run *give(struct run *run, enum run_state state, uint64_t unused_since)
{
    ASSERT(run->state == RUN_TAKEN && !run->is_aging);
    struct shard *shard = run->shard;
    struct free_runs *free = &shard->free[state];
    POISON(run->start, run->size);
    run->state = (uint8_t)state;
    struct run *before = run->before && run->before->state == state ? run->before : NULL;
    struct run *after = run->after && run->after->state == state ? run->after : NULL;
    struct run *joined = run;
    if (before || after) {
        joined = !after || (before && before->unused_since <= after->unused_since) ? before : after;
        absorb(joined, run);
        if (before && after) {
            struct run *other = joined == before ? after : before;
            delist(free, other);
            runs_stop_aging(other);
            absorb(joined, other);
        }
        relist(free, joined);
        if (UNLIKELY(unused_since + COLD_MS < joined->unused_since))
            runs_stop_aging(joined);
    } else {
        enlist(free, run, list_for(run->size));
    }
    if (!joined->is_aging && (state == RUN_DIRTY || (!joined->before && !joined->after)))
        runs_start_aging(joined, unused_since);
    return joined;
}

struct run *runs_give_clean(struct run *run)
{
    ADJUST(run->shard->resident, -run->size);
    return give(run, RUN_CLEAN, os_milliseconds());
}

struct run *runs_give_dirty(struct run *run, uint64_t unused_since)
{
    ADJUST(run->shard->dirty, run->size);
    return give(run, RUN_DIRTY, unused_since);
}

struct run *runs_settle_parked(struct shard *shard)
{
    struct run *run = shard->parked;
    shard->parked = NULL;
    page_map_set_run(run->start, NULL);
    fills_note_freed(run);
    ADJUST(shard->dirty, -run->size);
    return runs_give_dirty(run, run->unused_since);
}

/* ---- Regions ---- */

void runs_add_region(struct shard *shard, struct region *region, char *start, size_t size)
{
    struct run *run = create(shard, region, start, size, NULL, NULL);
    shard->held += size;
    ADJUST(shard->resident, size);
    runs_give_clean(run);
}

bool runs_region_is_free(const struct run *any)
{
    const struct run *first = any;
    const struct run *last = any;
    for (int looks = 0; looks < 2 * LOOKS_MAX; looks++) {
        first = run_is_free(first->before) ? first->before : first;
        last = run_is_free(last->after) ? last->after : last;
    }
    return !first->before && !last->after;
}

void runs_remove_region(struct run *any)
{
    struct shard *shard = any->shard;
    while (any->before)
        any = any->before;
    for (struct run *run = any; run; run = run->after) {
        ASSERT(run_is_free(run));
        size_t dirty = run->state == RUN_DIRTY ? run->size : 0;
        ADJUST(shard->dirty, -dirty);
        ADJUST(shard->resident, -dirty);
        shard->held -= run->size;
        delist(&shard->free[run->state], run);
        runs_stop_aging(run);
        recycle(run);
    }
}
