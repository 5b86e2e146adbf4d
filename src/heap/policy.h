/* The heap's whole policy: what it keeps, what it gives back, and when. The other files hold the
 * mechanisms, and the rules that are named here are those of the contract in docs/heap.md.
 *
 * A free page is *dirty* while it may be resident, and *clean* once it has been *purged*, which
 * gives it back to the kernel. Amounts are in bytes, and times in milliseconds. */
#pragma once

#include "base/bits.h"

/* All that the bounds below depend on. */
struct history {
    size_t live;         /* the program's blocks; it errs low, by at most `cached` */
    size_t cached;       /* what the threads' caches have been granted */
    size_t peak;         /* the most that `live` has been */
    size_t in_holes;     /* dirty free blocks in spans, if they are big enough to be purged */
    size_t needed_again; /* the sum of what was given up and then needed again */
    size_t floor;        /* what the user has asked to keep, with --keep or glibc's tuning */
    size_t ceiling;      /* the most that the user, or a limit on the process, lets us keep */
    size_t processors;
};

/* Of a limit on the process's memory, no more than this part is kept. */
#define KEPT_PART_OF_LIMIT 16

/* A sandbox may kill on madvise, which glibc's malloc does not call while there is one thread. So
 * until its heap has once been this big, a process with one thread gives back only whole regions.
 */
static inline bool policy_may_advise(const struct history *history, size_t resident)
{
    return history->live > 8 * MIB || resident > 12 * MIB;
}

/* ---- Rule 1, the peak. Only taking clean pages adds to what is resident, so it is checked then.
 * *Slack* is what is resident above the peak. ---- */

/* Memory is cold, and a thread or a shard is idle, after this long without use. */
#define COLD_MS 250

/* Above this much, cold pages pay for the clean ones. So do warm ones, while the heap sets new
 * peaks. */
static inline size_t policy_slack_at_peak(const struct history *history)
{
    return history->peak / 256 + min_size(history->peak / 4, 2 * MIB);
}

/* The contract says 1.10 and 16 MiB. The rest is for records, and for growth between checks. */
static inline size_t policy_slack_max(const struct history *history)
{
    return history->peak / 12 + 14 * MIB;
}

/* Only above policy_slack_max does a shard touch the pages of a busy one, which slows that shard's
 * threads. So each purges its own warm pages earlier, to leave the others room to grow. `in_others`
 * is what they hold, and `growth` is what they would take if each grew as this shard last did. */
static inline size_t policy_slack_for_own_pages(const struct history *history, size_t in_others,
                                                size_t growth)
{
    size_t room = min_size(in_others / 2, 2 * growth);
    return policy_slack_max(history) - min_size(room, policy_slack_max(history) / 8 * 5);
}

/* All shards together may take this much in clean pages between two checks. */
#define UNCHECKED_GROWTH_MAX (MIB / 2)

/* ---- Rule 2, rest. Each shard leases a part of what may be dirty, and free checks that. ---- */

/* The contract says 8 MiB, 64 MiB and half of live. */
#define FIRST_REST (6 * MIB)
#define REST (62 * MIB)

/* What may be kept, in caches and in dirty runs together. A program that runs once through its data
 * gains nothing from it, so it must earn it by asking again for memory that was given up. */
static inline size_t policy_kept_max(const struct history *history)
{
    size_t most = max_size(REST, history->live / 16 * 7);
    size_t earned = FIRST_REST + 8 * min_size(history->needed_again, most / 8);
    return min_size(max_size(min_size(earned, most), history->floor), history->ceiling);
}

/* What all shards together may lease. The caches leave them at least half. */
static inline size_t policy_dirty_max(const struct history *history)
{
    return policy_kept_max(history) - min_size(history->cached, policy_kept_max(history) / 2);
}

/* Busy shards share this much, and leave the rest unleased. Small changes of the bound then make
 * none of them take from another. */
static inline size_t policy_shared_part(size_t dirty_max, size_t in_other_busy_shards)
{
    return dirty_max - min_size(dirty_max / 8, in_other_busy_shards / 2);
}

/* A lease grows, and a purge overshoots, by this much, so that the next frees need do neither. */
static inline size_t policy_margin(size_t dirty_max)
{
    return min_size(dirty_max / 8, 2 * MIB);
}

/* ---- Rule 3, decay. A block can wait in a cache and then in a run, for under 2 s in all. ---- */

#define CACHE_SWEEP_MS 500
#define DECAY_MS 1300
#define DECAY_PERIOD_MS 100

/* There is no background thread, so frees look at the clock. A thread that has paused this long
 * looks at every free, and the gap then doubles up to a bound. */
#define PAUSE_MS 10
#define SHORT_GAP 15

static inline int32_t policy_frees_between_ticks(size_t kept)
{
    return kept > FIRST_REST ? SHORT_GAP : 255;
}

/* ---- Rule 4, pauses. Besides the size of its own block, a call may spend so much effort. ---- */

/* The kernel frees about this much in a millisecond. */
#define EFFORT_MAX (8 * MIB)
#define EFFORT_OF_SYSTEM_CALL (64 * KIB)
#define EFFORT_OF_VISIT (4 * KIB)

/* ---- Thread caches. Each has a budget for all its bins, which halves at each sweep. ---- */

#define FIRST_BUDGET (16 * KIB)

/* The budget doubles after so many misses whose bins could not grow within it. So it stays big only
 * while misses would cost a noticeable share of the thread's time. */
static inline size_t policy_misses_to_double(size_t budget)
{
    return max_size(128, budget / 256);
}

/* The contract lets a busy thread have this much on top. */
#define BUSY_BUDGET (256 * KIB)

/* What needs no grant. Where a sleeper's cache cannot be taken back, sleepers would hold on to all
 * the grants, so there a busy thread needs fewer. */
static inline size_t policy_budget_without_grant(bool can_reclaim_from_sleepers)
{
    return can_reclaim_from_sleepers ? FIRST_BUDGET : BUSY_BUDGET;
}

/* The most that a cache may be granted in place of `held`. It leaves a share for other threads. */
static inline size_t policy_grant_max(const struct history *history, size_t held)
{
    /* Caches and the holes in spans share the slack. The holes come first, with room to grow, since
     * a hole that is purged soon costs page faults, and a smaller cache costs only a lock. */
    size_t within_peak = excess_over(12 * MIB + history->peak / 32, 2 * history->in_holes) +
                         min_size(history->floor, REST);
    size_t within_rest = max_size(min_size(policy_kept_max(history), REST), MIB) / 2;
    size_t all = min_size(within_rest, within_peak) + history->processors * BUSY_BUDGET;
    return excess_over(all, excess_over(history->cached, held)) / 4 * 3;
}

/* Blocks move between a bin and their spans in batches of up to so many, and so much. */
#define BATCH_MAX 128
#define BATCH_BYTES_MAX (32 * KIB)

/* A bin that only fills, or only drains, needs room for a batch. One that misses both ways doubles
 * until it absorbs the swing. */
static inline size_t policy_bin_capacity(size_t capacity, size_t block_size, bool misses_both_ways)
{
    if (capacity == 0)
        return max_size(min_size(8, KIB / block_size), 1);
    bool is_short_of_batch = capacity < BATCH_MAX && 2 * capacity * block_size <= BATCH_BYTES_MAX;
    return is_short_of_batch || (misses_both_ways && capacity < 4096) ? 2 * capacity : capacity;
}

/* A thread that has freed so many blocks, and needed no refill, may be tearing its data down. If
 * little of their spans is then in use, each cached block may be all that pins one. So the thread
 * then caches none. */
#define TEARDOWN_FREES 4096

static inline bool policy_spans_are_sparse(size_t live, size_t occupied)
{
    return live < occupied / 16 && occupied > MIB;
}

/* ---- Substitutes. When blocks of many sizes come and go, each class has holes of its own, and
 * together they pass the slack. So a medium class with no dirty block takes one from the next few
 * classes, instead of faulting pages in. ---- */

#define SUBSTITUTE_CLASSES 4

/* A freed substitute goes to another bin, so a loop would never get its block from the cache. After
 * so many with no block coming back, a class therefore uses its own. */
#define SUBSTITUTES_MAX 16

/* ---- Huge pages are for memory that the program will fill, where they waste nothing. ---- */

/* A program touches every page of blocks up to this size. Bigger ones need credit: bytes that were
 * filled, were freed, and have not been asked for again. So a wrong guess costs no more memory than
 * the program has had already. */
#define DENSE_BLOCK_MAX (5 * KIB)

/* Among many filled blocks a few are sparse, or are filled with zeros. So many bytes of those get
 * back the credit that they took, though they earn none. */
static inline size_t policy_tolerance(size_t tolerance, size_t filled_size, size_t most_credit)
{
    return min_size(tolerance + filled_size / 2, most_credit / 2);
}

static inline size_t policy_credit_after_sparse_block(size_t credit, size_t size)
{
    return excess_over(credit / 2, size);
}

/* Looking into a block that is not filled costs a page fault, so after a few such it is rare. */
static inline bool policy_looks_into_block(unsigned frees_since_filled_one)
{
    return frees_since_filled_one < 4 || frees_since_filled_one % 32 == 0;
}

/* Half of a huge page lies unused on average, so blocks share one only in a shard of this size. */
#define SHARES_HUGE_PAGES_FROM (8 * MIB)

/* ---- Large blocks. Programs rely on what glibc does with them. ---- */

/* glibc maps a block of this size by itself, until one as big has been freed. Advice, protection
 * and locks on its pages then end with it, so a free of such a block looks for those. */
#define GLIBC_MAPS_FROM (128 * KIB)
#define GLIBC_ALWAYS_MAPS_FROM (32 * MIB)

/* realloc copies no block that glibc has mapped. So from this size such a block, and one that is
 * growing, starts a region, which the kernel can move. A program that keeps memory would rather
 * reuse it. */
#define REMAPS_FROM (2 * MIB)

static inline bool policy_is_remappable(size_t size, size_t floor)
{
    return size >= REMAPS_FROM && size > floor;
}

/* A block that shrinks takes its region along if most of that would lie unused. Under `ulimit -v`
 * it always does, since the host may need the addresses. */
static inline bool policy_shrinks_region(size_t region_size, size_t size, size_t address_limit)
{
    return size < region_size / 4 || address_limit != SIZE_MAX;
}

/* With some room to spare, a block that grows in small steps rarely needs more. */
static inline size_t policy_grown_size(size_t usable, size_t wanted)
{
    return max_size(wanted, usable + usable / 8);
}

/* ---- Regions and shards ---- */

/* mlockall locks all of a region, used or not. So a new one adds only an eighth to its shard, or
 * what the program is expected to ask for again. What lies in reserve under `ulimit -v` is missing
 * from the host's own mappings. */
static inline size_t policy_region_size(size_t held, size_t expected, size_t address_limit)
{
    size_t most = min_size(sizeof(void *) > 4 ? GIB : 32 * MIB, address_limit / 64);
    return min_size(max_size(max_size(held / 8, expected), MIB), most);
}

/* A clean region spares a loop the cost of mapping it again. It goes at the next decay. */
static inline bool policy_keeps_empty_region(const struct history *history, size_t size,
                                             size_t address_limit)
{
    return size / 2 <= history->needed_again && address_limit == SIZE_MAX;
}

/* Threads of one shard meet at its lock only if they run at the same time. */
#define SHARDS_PER_PROCESSOR 4
