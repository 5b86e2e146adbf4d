#include "internal/checker.h"

#include "heap/pages/account.h"
#include "heap/pages/region.h"
#include "heap/pages/span.h"
#include "hosts/host.h"

#define FOR_EACH_LINK(name, list)                                                                  \
    for (struct link * (name) = (list).first; name; (name) = (name)->next)

static void check_neighbours(const struct run *run)
{
    const struct run *before = run->before;
    const struct run *after = run->after;
    REQUIRE(!before || (before->after == run && run_end(before) == run->start));
    REQUIRE(after ? after->before == run && after->start == run_end(run) &&
                        after->region == run->region && after->shard == run->shard
                  : run_end(run) == region_end(run->region));
    REQUIRE(run->size > 0 && is_aligned(run->start, os_page_size()));
    REQUIRE(page_map_class(run->start) != CLASS_NONE);
}

/* Returns their size. */
static size_t check_free_runs(const struct shard *shard, enum run_state state)
{
    size_t size = 0;
    for (unsigned list = 0; list < RUN_LISTS; list++) {
        const struct link *head = &shard->free[state].heads[list];
        REQUIRE((shard->free[state].occupied >> list & 1) == (head->next != NULL));
        for (struct link *link = head->next; link; link = link->next) {
            const struct run *run = (struct run *)link;
            check_neighbours(run);
            REQUIRE(run->state == state && run->shard == shard && run->list == list);
            REQUIRE(!run->after || run->after->state != state);
            REQUIRE(run->is_aging == (state == RUN_DIRTY || (!run->before && !run->after)));
            size += run->size;
        }
    }
    return size;
}

/* Returns the size of its free runs. */
static size_t check_dirty_list(const struct shard *shard)
{
    size_t size = 0;
    bool is_past_spans = false;
    FOR_EACH_LINK(link, shard->dirty_list)
    {
        const struct run *run = run_by_age(link);
        is_past_spans |= link == shard->past_spans;
        REQUIRE(run->is_aging);
        REQUIRE(run->state == RUN_SPAN || (run->state == RUN_DIRTY && is_past_spans));
        size += run->state == RUN_DIRTY ? run->size : 0;
    }
    REQUIRE(is_past_spans == (shard->past_spans != NULL));
    return size;
}

/* Returns the size of its dirty big blocks. */
static size_t check_span(const struct run *span, size_t size_class)
{
    size_t block_size = size_classes.bytes[size_class];
    size_t free_count = 0;
    for (size_t i = 0; i < span->block_count; i++)
        free_count += span_holds(span, span->block + i * block_size);
    REQUIRE(span->state == RUN_SPAN && span->free_count == free_count);
    REQUIRE(free_count > 0 && free_count < span->block_count);
    REQUIRE(span->block + span->block_count * block_size <= run_end(span));
    for (const char *granule = span->start; granule < run_end(span); granule += GRANULE)
        REQUIRE(page_map_class(granule) == size_class && page_map_run(granule) == span);
    check_neighbours(span);
    REQUIRE((span_dirty_blocks(span) & ~span->free_blocks[0]) == 0);
    return (size_t)__builtin_popcountll(span_dirty_blocks(span)) * block_size;
}

void check_whole_heap(void)
{
    size_t leased = 0;
    FOR_EACH_SHARD(shard)
    {
        runs_settle(shard);
        size_t clean = check_free_runs(shard, RUN_CLEAN);
        REQUIRE(check_free_runs(shard, RUN_DIRTY) == shard->dirty);
        REQUIRE(check_dirty_list(shard) == shard->dirty);
        REQUIRE(shard->handed_out + shard->dirty <= shard->resident);
        REQUIRE(shard->resident + clean <= shard->held);
        size_t in_holes = 0;
        for (size_t size_class = CLASS_FIRST; size_class < CLASS_END; size_class++) {
            FOR_EACH_LINK(link, shard->centrals[size_class].spans)
            in_holes += check_span((struct run *)link, size_class);
        }
        REQUIRE(in_holes == shard->in_holes);
        leased += shard->lease;
    }
    REQUIRE(account.leased == leased);
}

size_t spare_descriptors(void)
{
    size_t count = 0;
    FOR_EACH_SHARD(shard)
    count += shard->spare_run_count;
    return count;
}
