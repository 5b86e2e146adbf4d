#define ALIGNED_NO_MACROS
#include "modes/counted/counters.h"

#include "aligned_malloc.h"
#include "backend/backend.h"
#include "base/kernel_files.h"
#include "config/config.h"
#include "heap/heap.h"

#include <string.h>

#define CAPACITY_OF(member) COUNT_OF(((struct aligned_stats *)NULL)->member)
_Static_assert(ENTRY_COUNT <= CAPACITY_OF(by_entry_point), "every entry point has a place");
_Static_assert(RULES_MAX <= CAPACITY_OF(rules), "every rule has a place");

struct tally {
    _Atomic uint64_t calls;
    _Atomic uint64_t bytes;
};

static struct counters {
    struct tally by_entry[ENTRY_COUNT];
    struct tally by_align[CAPACITY_OF(by_alignment)];
    struct tally by_size[CAPACITY_OF(by_size)];
    struct tally padding_by_rule[RULES_MAX];
    struct tally on_huge_pages;
    _Atomic uint64_t failures;
    _Atomic uint64_t frees;
    atomic_size_t most_in_huge_pages;
    atomic_size_t sampled_at_fresh_count;
} counters;

static void add(struct tally *tally, size_t bytes)
{
    ADD_RELAXED(tally->calls, 1);
    ADD_RELAXED(tally->bytes, bytes);
}

void counters_add_allocation(enum entry entry, size_t size, size_t requested, bool on_huge_pages)
{
    size_t align = max_size(requested, MALLOC_ALIGN);
    size_t held = max_size(size, 1);
    const struct rule *rule = rules_strongest(&settings.rules, size, align);
    if (rule)
        add(&counters.padding_by_rule[rule - settings.rules.rule],
            round_up(held, rule->align) - round_up(held, align));
    add(&counters.by_entry[entry], size);
    add(&counters.by_align[floor_log2(rule ? rule->align : align)], size);
    add(&counters.by_size[held == 1 ? 0 : floor_log2(held - 1) + 1], size);
    if (on_huge_pages)
        add(&counters.on_huge_pages, size);
}

void counters_add_failure(void)
{
    ADD_RELAXED(counters.failures, 1);
}

void counters_add_free(void)
{
    ADD_RELAXED(counters.frees, 1);
}

static size_t most_in_huge_pages(void)
{
    size_t now = kernel_resident_in_huge_pages();
    size_t most = LOAD_RELAXED(counters.most_in_huge_pages);
    while (most < now && !atomic_compare_exchange_weak(&counters.most_in_huge_pages, &most, now)) {
    }
    return max_size(most, now);
}

void counters_sample_huge_pages(void)
{
    /* The kernel walks the page tables to answer, so ask only when the answer may have risen. */
    size_t fresh_count = heap_huge_page_growth();
    if (atomic_exchange(&counters.sampled_at_fresh_count, fresh_count) != fresh_count)
        most_in_huge_pages();
}

static struct aligned_tally read_tally(struct tally *tally)
{
    return (struct aligned_tally){LOAD_RELAXED(tally->calls), LOAD_RELAXED(tally->bytes)};
}

void counters_read(struct aligned_stats *stats)
{
    *stats = (struct aligned_stats){
        .size = sizeof *stats,
        .backend = backend.name,
        .failures = LOAD_RELAXED(counters.failures),
        .frees = LOAD_RELAXED(counters.frees),
        .peak_resident_bytes = kernel_peak_resident(),
        .on_huge_pages = read_tally(&counters.on_huge_pages),
        .huge_page_bytes_obtained = most_in_huge_pages(),
        .entry_point_count = ENTRY_COUNT,
        .rule_count = settings.rules.count,
    };
    for (enum entry entry = 0; entry < ENTRY_COUNT; entry++) {
        struct aligned_tally tally = read_tally(&counters.by_entry[entry]);
        stats->entry_point_names[entry] = entry_name(entry);
        stats->by_entry_point[entry] = tally;
        stats->total.calls += tally.calls;
        stats->total.bytes += tally.bytes;
    }
    for (size_t log = 0; log < COUNT_OF(counters.by_align); log++) {
        stats->by_alignment[log] = read_tally(&counters.by_align[log]);
        stats->by_size[log] = read_tally(&counters.by_size[log]);
    }
    for (size_t i = 0; i < settings.rules.count; i++) {
        const struct rule *rule = &settings.rules.rule[i];
        struct aligned_tally raised = read_tally(&counters.padding_by_rule[i]);
        stats->rules[i] =
            (struct aligned_rule_stats){rule->align, rule->size, raised.calls, raised.bytes};
    }
}

void counters_reset(void)
{
    memset(&counters, 0, sizeof counters);
}
