#include "heap/pages/free_runs.h"

#include "heap/pages/region.h"

/* A search looks at so many runs of one list, and so many neighbours of one run. That bounds its
 * cost, however many runs there are. */
enum { LOOKS_MAX = 6 };

bool runs_add_descriptors(struct shard *shard)
{
    while (shard->spare_run_count < DESCRIPTORS_PER_CALL) {
        struct run *run = metadata_allocate(&shard->records, sizeof *run);
        if (!run)
            return false;
        *run = (struct run){.shard = shard};
        run_recycle(run);
    }
    return true;
}

/* ---- The lists by size ---- */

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
    unsigned list = runs_list_for(run->size);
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

ALWAYS_INLINE void start_aging(struct run *run, uint64_t unused_since)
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

ALWAYS_INLINE void stop_aging(struct run *run)
{
    if (!run->is_aging)
        return;
    run->is_aging = false;
    if (run->shard->past_spans == &run->by_age)
        run->shard->past_spans = run->by_age.next;
    list_remove(aging_list(run), &run->by_age);
}

void runs_start_aging(struct run *run, uint64_t unused_since)
{
    start_aging(run, unused_since);
}

void runs_stop_aging(struct run *run)
{
    stop_aging(run);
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
    struct run *front = run_split_front(run, size);
    front->state = run->state;
    enlist(&run->shard->free[run->state], front, runs_list_for(size));
    if (run->is_aging) {
        front->is_aging = true;
        front->unused_since = run->unused_since;
        list_insert_after(aging_list(run), &run->by_age, &front->by_age);
    }
}

/* What stays free behind the part keeps the descriptor, and so its place in the dirty list. */
ALWAYS_INLINE struct run *cut(struct shard *shard, struct run *run, enum run_state state,
                              char *start, size_t size, struct dirt *dirt)
{
    ASSERT(run->state == state && size > 0 && start >= run->start && start + size <= run_end(run));
    if (state == RUN_DIRTY) {
        ADJUST(shard->dirty, -size);
        dirt->size = size;
    } else {
        stop_aging(run);
        ADJUST(shard->resident, size);
        dirt->clean += size;
        dirt->size = PEEK(run->region->clean_is_zero) ? 0 : size;
    }
    if (UNLIKELY(start != run->start))
        leave_front_free(run, (size_t)(start - run->start));
    UNPOISON(start, size);
    if (size < run->size) {
        struct run *taken = run_split_front(run, size);
        relist(&shard->free[state], run);
        return taken;
    }
    delist(&shard->free[state], run);
    stop_aging(run);
    run->state = RUN_TAKEN;
    return run;
}

struct run *runs_cut(struct run *run, char *start, size_t size, struct dirt *dirt)
{
    return cut(run->shard, run, run->state, start, size, dirt);
}

/* The first address in the free run at which the request may start, or else the run's end. */
ALWAYS_INLINE char *first_place(const struct run *run, const struct run_request *request)
{
    char *end = run_end(run);
    if (UNLIKELY(request->leads_region) && run->before)
        return end;
    /* Another block may start in the run's first granule, or in its last. */
    char *start = align_pointer(run->start, request->align);
    while (start < end && UNLIKELY(page_map_class(start) != CLASS_VACANT))
        start = align_pointer(start + 1, max_size(request->align, GRANULE));
    return start < end ? start : end;
}

ALWAYS_INLINE struct run *take(struct shard *shard, enum run_state state,
                               const struct run_request *request, struct dirt *dirt)
{
    if (UNLIKELY(!runs_have_descriptors(shard)))
        return NULL;
    const struct free_runs *free = &shard->free[state];
    size_t sought = request->size + request->room;
    for (uint64_t lists = free->occupied & UINT64_MAX << runs_list_for(sought); lists != 0;
         lists &= lists - 1) {
        struct run *run = (struct run *)free->heads[__builtin_ctzll(lists)].next;
        for (int looks = 0; run && looks < LOOKS_MAX; looks++, run = (struct run *)run->link.next) {
            char *start = first_place(run, request);
            if ((size_t)(run_end(run) - start) >= sought) {
                *dirt = (struct dirt){0};
                return cut(shard, run, state, start, request->size, dirt);
            }
        }
    }
    return NULL;
}

struct run *runs_take_dirty(struct shard *shard, const struct run_request *request,
                            struct dirt *dirt)
{
    runs_settle(shard);
    return take(shard, RUN_DIRTY, request, dirt);
}

struct run *runs_take_clean(struct shard *shard, const struct run_request *request,
                            struct dirt *dirt)
{
    return take(shard, RUN_CLEAN, request, dirt);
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

void runs_extend(struct run *run, size_t more, struct dirt *dirt)
{
    while (more > 0) {
        size_t size = min_size(more, run->after->size);
        size_t earlier = dirt->size;
        struct run *next = runs_cut(run->after, run_end(run), size, dirt);
        dirt->size = dirt->size > 0 ? run->size + size : earlier;
        run_absorb(run, next);
        more -= size;
    }
}

/* Starts in the run if it can, and otherwise in the free one before it. */
static struct run *take_around(struct run *run, const struct run_request *request,
                               struct dirt *dirt)
{
    for (int looks = 0; looks < 2 && run_is_free(run); looks++, run = run->before) {
        char *start = first_place(run, request);
        size_t own = (size_t)(run_end(run) - start);
        size_t missing = excess_over(request->size + request->room, own);
        if (own > 0 && runs_free_behind(run, missing) >= missing) {
            *dirt = (struct dirt){0};
            run = runs_cut(run, start, min_size(own, request->size), dirt);
            runs_extend(run, request->size - run->size, dirt);
            return run;
        }
    }
    return NULL;
}

struct run *runs_take_mixed(struct shard *shard, const struct run_request *request,
                            struct dirt *dirt)
{
    const struct free_runs *dirty = &shard->free[RUN_DIRTY];
    uint64_t lists = runs_have_descriptors(shard) ? dirty->occupied : 0;
    struct run *run = NULL;
    for (int looks = 0; !run && lists != 0 && looks < LOOKS_MAX; looks++) {
        run = take_around((struct run *)dirty->heads[last_list(lists)].next, request, dirt);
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
    run->state = (uint8_t)state;
    struct run *before = run->before && run->before->state == state ? run->before : NULL;
    struct run *after = run->after && run->after->state == state ? run->after : NULL;
    struct run *joined = run;
    if (before || after) {
        joined = !after || (before && before->unused_since <= after->unused_since) ? before : after;
        run_absorb(joined, run);
        if (before && after) {
            struct run *other = joined == before ? after : before;
            delist(free, other);
            stop_aging(other);
            run_absorb(joined, other);
        }
        relist(free, joined);
        if (UNLIKELY(unused_since + COLD_MS < joined->unused_since))
            stop_aging(joined);
    } else {
        enlist(free, run, runs_list_for(run->size));
    }
    if (!joined->is_aging && (state == RUN_DIRTY || (!joined->before && !joined->after)))
        start_aging(joined, unused_since);
    return joined;
}

struct run *runs_give_clean(struct run *run)
{
    ADJUST(run->shard->resident, -run->size);
    POISON(run->start, run->size);
    return give(run, RUN_CLEAN, os_milliseconds());
}

void runs_settle_parked(struct shard *shard)
{
    struct run *run = shard->parked;
    runs_forget_parked_block(shard);
    shard->parked = NULL;
    give(run, RUN_DIRTY, run->unused_since);
}

/* ---- Regions ---- */

void runs_add_region(struct shard *shard, struct region *region, char *start, size_t size)
{
    struct run *run = run_create(shard, region, start, size, NULL, NULL);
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
        stop_aging(run);
        run_recycle(run);
    }
}
