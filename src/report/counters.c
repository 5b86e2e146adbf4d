#define ALIGNED_NO_MACROS
#include "report/counters.h"

#include "aligned_malloc.h"
#include "backend/backend.h"
#include "base/kernel_files.h"
#include "base/lock.h"
#include "heap/fast.h"

struct tally {
    uint64_t calls;
    uint64_t bytes;
};

/* The usual call adds to just one tally. Totals are worked out by the reader. */
struct counters {
    uint64_t frees;
    uint64_t failures;
    struct counters *next;
    struct tally from_backend;
    struct tally on_huge_pages;
    struct tally padding_by_rule[RULES_MAX];
    uint64_t library_calls[RULES_MAX];
    struct tally by_align[64]; /* but for MALLOC_ALIGN */
    struct tally by_entry_and_size[ENTRY_COUNT][64];
};

#define CAPACITY_OF(member) COUNT_OF(((struct aligned_stats *)NULL)->member)
_Static_assert(ENTRY_COUNT <= CAPACITY_OF(by_entry_point), "every entry point has a place");
_Static_assert(RULES_MAX <= CAPACITY_OF(rules), "every rule has a place");

/* For threads that have no set of their own, as while they exit. */
static struct counters shared;
static struct lock shared_lock;
static struct counters *_Atomic all_sets = &shared;

static atomic_size_t most_in_huge_pages_so_far;
static atomic_size_t sampled_at_growth;

/* Only one thread writes to a set at a time, though any may read it. */
#define COUNT(counter, amount) POKE(counter, PEEK(counter) + (amount))

static void tally_add(struct tally *tally, size_t bytes)
{
    COUNT(tally->calls, 1);
    COUNT(tally->bytes, bytes);
}

static NOINLINE struct counters *begin_without_a_set(void)
{
    void **own = heap_thread_slot();
    if (own && !*own && (*own = heap_allocate_record(sizeof shared))) {
        struct counters *fresh = *own;
        fresh->next = all_sets;
        while (!atomic_compare_exchange_weak(&all_sets, &fresh->next, fresh)) {
        }
    }
    if (LIKELY(own && *own))
        return *own;
    lock_acquire(&shared_lock);
    return &shared;
}

/* Gives this thread a set to write to, until it calls counters_end. */
static struct counters *counters_begin(void)
{
    return LIKELY(thread_cache->slot) ? thread_cache->slot : begin_without_a_set();
}

static void counters_end(struct counters *counters)
{
    if (UNLIKELY(counters == &shared))
        lock_release(&shared_lock);
}

static void count_block(struct counters *set, const struct request *request, const void *block)
{
    size_t size = request->size;
    size_t held = max_size(size, 1);
    tally_add(&set->by_entry_and_size[request->entry][floor_log2(2 * held - 1)], size);
    if (request->rule)
        tally_add(&set->padding_by_rule[request->rule - settings.rules.rule],
                  round_up(held + shift_for(request->align, request->offset), request->align) -
                      round_up(held, max_size(request->asked_align, MALLOC_ALIGN)));
    if (request->align > MALLOC_ALIGN)
        tally_add(&set->by_align[floor_log2(request->align)], size);
    if (request->flags & BLOCK_HUGE)
        tally_add(&set->on_huge_pages, size);
    if (page_map_class(block) == CLASS_NONE)
        tally_add(&set->from_backend, size);
}

void counters_add_allocation(const struct request *request, const void *block)
{
    struct counters *set = counters_begin();
    for (unsigned rest = request->libraries; rest != 0; rest &= rest - 1)
        COUNT(set->library_calls[__builtin_ctz(rest)], 1);
    if (block)
        count_block(set, request, block);
    else
        COUNT(set->failures, 1);
    counters_end(set);
}

void counters_add_free(void)
{
    struct counters *set = counters_begin();
    COUNT(set->frees, 1);
    counters_end(set);
}

static size_t most_in_huge_pages(void)
{
    size_t now = kernel_resident_in_huge_pages();
    size_t most = LOAD_RELAXED(most_in_huge_pages_so_far);
    while (most < now && !atomic_compare_exchange_weak(&most_in_huge_pages_so_far, &most, now)) {
    }
    return max_size(most, now);
}

void counters_sample_huge_pages(void)
{
    /* The kernel walks the page tables to answer, so ask only when the answer may have risen. */
    size_t asked_for = heap_bytes_advised();
    if (asked_for - LOAD_RELAXED(sampled_at_growth) >
            LOAD_RELAXED(most_in_huge_pages_so_far) / 32 &&
        atomic_exchange(&sampled_at_growth, asked_for) != asked_for)
        most_in_huge_pages();
}

static void add_up(struct aligned_tally *sum, const struct tally *tally)
{
    sum->calls += PEEK(tally->calls);
    sum->bytes += PEEK(tally->bytes);
}

/* Other threads may still be counting, so a part can exceed the whole. */
static void subtract(struct aligned_tally *whole, struct aligned_tally part)
{
    whole->calls -= part.calls < whole->calls ? part.calls : whole->calls;
    whole->bytes -= part.bytes < whole->bytes ? part.bytes : whole->bytes;
}

static void add_set(struct aligned_stats *stats, const struct counters *set)
{
    stats->failures += PEEK(set->failures);
    stats->frees += PEEK(set->frees);
    add_up(&stats->from_backend, &set->from_backend);
    add_up(&stats->on_huge_pages, &set->on_huge_pages);
    for (size_t log = 0; log < COUNT_OF(stats->by_size); log++) {
        add_up(&stats->by_alignment[log], &set->by_align[log]);
        for (enum entry entry = 0; entry < ENTRY_COUNT; entry++) {
            const struct tally *shared_tally = &set->by_entry_and_size[entry][log];
            struct tally tally = {PEEK(shared_tally->calls), PEEK(shared_tally->bytes)};
            add_up(&stats->by_size[log], &tally);
            add_up(&stats->by_entry_point[entry], &tally);
            add_up(&stats->total, &tally);
        }
    }
    for (size_t i = 0; i < settings.rules.count; i++) {
        stats->rules[i].raised += PEEK(set->padding_by_rule[i].calls);
        stats->rules[i].padding_bytes += PEEK(set->padding_by_rule[i].bytes);
        stats->rule_scopes[i].library_calls += PEEK(set->library_calls[i]);
    }
}

void counters_read(struct aligned_stats *stats)
{
    *stats = (struct aligned_stats){
        .size = sizeof *stats,
        .backend = backend.name,
        .peak_resident_bytes = kernel_peak_resident(),
        .huge_page_bytes_obtained = most_in_huge_pages(),
        .entry_point_count = ENTRY_COUNT,
        .rule_count = settings.rules.count,
    };
    for (enum entry entry = 0; entry < ENTRY_COUNT; entry++)
        stats->entry_point_names[entry] = entry_name(entry);
    for (size_t i = 0; i < settings.rules.count; i++) {
        stats->rules[i].alignment = settings.rules.rule[i].align;
        stats->rules[i].min_size = settings.rules.rule[i].size;
        size_t most = settings.rules.rule[i].max_size;
        stats->rule_scopes[i].offset = settings.rules.rule[i].offset;
        stats->rule_scopes[i].max_size = most == SIZE_MAX ? UINT64_MAX : most;
        stats->rule_scopes[i].library = settings.rules.rule[i].library;
    }
    for (const struct counters *set = all_sets; set; set = set->next)
        add_set(stats, set);

    struct aligned_tally least_aligned = stats->total;
    for (size_t log = 0; log < COUNT_OF(stats->by_alignment); log++)
        subtract(&least_aligned, stats->by_alignment[log]);
    stats->by_alignment[floor_log2(MALLOC_ALIGN)] = least_aligned;
    stats->from_heap = stats->total;
    subtract(&stats->from_heap, stats->from_backend);
}

void counters_reset(void)
{
    for (struct counters *set = all_sets; set; set = set->next)
        *set = (struct counters){.next = set->next};
    shared_lock = (struct lock){0};
    most_in_huge_pages_so_far = sampled_at_growth = 0;
}
