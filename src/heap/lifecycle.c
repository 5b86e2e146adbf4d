/* The heap as a whole: its start, its settings, its gauges, and fork. */
#include "base/kernel_files.h"
#include "base/process_limits.h"
#include "heap/heap.h"
#include "heap/large/page_settings.h"
#include "heap/pages/account.h"
#include "heap/pages/bounds.h"
#include "heap/pages/region.h"
#include "heap/small/small.h"
#include "heap/small/thread.h"
#include "heap/upkeep.h"

static size_t memory_limit;

static void after_thread_exit(void)
{
    upkeep_now(0);
}

void heap_start(bool chooses_huge_pages)
{
    regions.address_limit = limit_on_address_space();
    memory_limit = min_size(regions.address_limit, limit_on_cgroup_memory());
    /* With bigger pages than 4 KiB, a huge page is too big to risk. */
    regions.chooses_huge_pages =
        chooses_huge_pages && region_may_be_mapped() && os_page_size() == 4 * KIB &&
        policy_region_size(SIZE_MAX, 0, regions.address_limit) >= regions.huge_page_size &&
        kernel_huge_page_size() == regions.huge_page_size;
    small_start();
    thread_start(after_thread_exit);
    heap_set_keep(0, SIZE_MAX);
    account.processors = limit_on_processors();
    heap_set_shard_count(SHARDS_PER_PROCESSOR * account.processors);
}

bool heap_start_huge_pages(void)
{
    size_t size = kernel_huge_page_size();
    regions.huge_page_size = max_size(size, GRANULE);
    return size != 0;
}

size_t heap_bytes_advised(void)
{
    return LOAD_RELAXED(regions.bytes_advised);
}

void heap_set_keep(size_t least, size_t most)
{
    if (memory_limit != SIZE_MAX)
        most = min_size(most, max_size(least, memory_limit / KEPT_PART_OF_LIMIT));
    STORE_RELAXED(account.floor, min_size(least, most));
    STORE_RELAXED(account.ceiling, most);
    FOR_EACH_SHARD(shard)
    bounds_recheck(shard);
}

void heap_set_mmap_threshold(size_t size)
{
    page_settings_always_check_from(size);
}

void heap_set_shard_count(size_t count)
{
    thread_set_shard_count(count);
}

struct heap_usage heap_usage(void)
{
    struct totals totals = account_totals();
    size_t sums[GAUGE_COUNT] = {[GAUGE_OUT] = totals.handed_out,
                                [GAUGE_CACHED] = thread_bytes_cached(),
                                [GAUGE_IDLE] = excess_over(totals.resident, totals.handed_out),
                                [GAUGE_HELD] = regions_held()};
    struct gauge_result result = gauges_reconcile(sums);
    return (struct heap_usage){result.live, result.kept, result.held, regions_held_from_backend()};
}

static const struct gauge_term *const terms[] = {
    &shard_out_term,      &shard_kept_term,           &thread_cached_term,
    &regions_mapped_term, &regions_from_backend_term,
};

const struct gauge_table heap_gauges = {size_classes.bytes, CLASS_END, COUNT_OF(terms), terms};

bool heap_is_in_use(void)
{
    return regions_held() > 0;
}

void heap_after_fork_in_child(bool had_threads)
{
    if (had_threads) {
        metadata_after_fork_in_child();
        shard_after_fork_in_child();
        account_after_fork_in_child();
    }
    thread_after_fork_in_child(had_threads);
}
