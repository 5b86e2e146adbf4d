#include "internal/world.h"

#include "base/bits.h"
#include "base/compiler.h"
#include "heap/pages/metadata.h"
#include "heap/pages/page_map.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

/* Relaxed, so that they hide no race from ThreadSanitizer. */
static atomic_size_t outstanding[RESOURCE_ANY];

/* Failures are planned only while one thread runs. */
static struct {
    unsigned resources;
    size_t spared;
    size_t count;
    size_t failures;
} plan;

static unsigned oddities;
static atomic_size_t system_calls;

size_t world_system_calls(void)
{
    return LOAD_RELAXED(system_calls);
}

void world_set_oddities(unsigned chosen)
{
    oddities = chosen;
}

static bool shows(enum oddity oddity)
{
    if (oddities & oddity)
        plan.failures++;
    return oddities & oddity;
}

void world_plan_failures(unsigned resources, size_t spared, size_t count)
{
    plan.resources = resources;
    plan.spared = spared;
    plan.count = count;
}

size_t world_failures_so_far(void)
{
    return plan.failures;
}

bool world_refuses(enum resource resource)
{
    if (!(plan.resources & resource) || plan.count == 0)
        return false;
    if (plan.spared > 0) {
        plan.spared--;
        return false;
    }
    plan.count--;
    plan.failures++;
    return true;
}

void world_count(enum resource resource, ptrdiff_t change)
{
    ADD_RELAXED(outstanding[resource], (size_t)change);
}

size_t world_outstanding(enum resource resource)
{
    return outstanding[resource];
}

/* A real backend or kernel orders the release of an address before its reuse, and the page map
 * relies on that. ThreadSanitizer's own do not show it that order. There is a counter for each
 * granule, so that threads with unrelated memory stay unordered. */
static atomic_uint handovers[LEAF_GRANULES];

/* Only whole granules can have been in the page map. */
void world_give_up_addresses(const void *start, size_t size)
{
    size_t end = ((uintptr_t)start + size) / GRANULE;
    for (size_t granule = ((uintptr_t)start + GRANULE - 1) / GRANULE; granule < end; granule++)
        atomic_fetch_add_explicit(&handovers[granule % LEAF_GRANULES], 1, memory_order_release);
}

void *world_take_addresses(void *start, size_t size)
{
    size_t end = start == MAP_FAILED ? 0 : ((uintptr_t)start + size + GRANULE - 1) / GRANULE;
    for (size_t granule = (uintptr_t)start / GRANULE; granule < end; granule++)
        (void)atomic_load_explicit(&handovers[granule % LEAF_GRANULES], memory_order_acquire);
    return start;
}

static size_t simulated_page;

__attribute__((constructor)) static void read_page_size(void)
{
    const char *text = getenv("SIMULATED_PAGE_SIZE");
    simulated_page = text ? strtoul(text, NULL, 10) : 0;
}

WRAPS(int, getpagesize, (void))
{
    return simulated_page ? (int)simulated_page : real_getpagesize();
}

WRAPS(int, munmap, (void *start, size_t size))
{
    ADD_RELAXED(system_calls, 1);
    world_give_up_addresses(start, size);
    return real_munmap(start, size);
}

static void *leave_hole(void *start, size_t size)
{
    real_munmap(start, size);
    errno = ENOMEM;
    return MAP_FAILED;
}

/* The library maps only anonymous memory, so all that matters is the size. */
WRAPS(void *, mmap, (void *start, size_t size, int protection, int flags, int file, off_t offset))
{
    ADD_RELAXED(system_calls, 1);
    if (start && shows(protection == PROT_NONE ? HOLES_STAY : FIXED_MAPPINGS_LEAVE_HOLES))
        return leave_hole(start, size);
    if (!world_refuses(RESOURCE_MMAP))
        return world_take_addresses(real_mmap(start, size, protection, flags, file, offset), size);
    errno = ENOMEM;
    return MAP_FAILED;
}

WRAPS(void *, mremap, (void *start, size_t size, size_t new_size, int flags))
{
    ADD_RELAXED(system_calls, 1);
    /* A neighbour's hook may drop the fifth argument, which the other flags need. */
    if (flags & ~MREMAP_MAYMOVE)
        abort();
    if (!(flags & MREMAP_MAYMOVE) && new_size >= size)
        return world_take_addresses(real_mremap(start, size, new_size, flags), new_size);
    world_give_up_addresses(start, size);
    return world_take_addresses(real_mremap(start, size, new_size, flags), new_size);
}

/* In milliseconds, or 0 while the real clock runs. */
static _Atomic uint64_t fake_time;

void world_advance_clock(uint32_t milliseconds)
{
    STORE_RELAXED(fake_time,
                  (LOAD_RELAXED(fake_time) ? LOAD_RELAXED(fake_time) : 1) + milliseconds);
}

WRAPS(int, clock_gettime, (clockid_t clock, struct timespec *now))
{
    uint64_t milliseconds = LOAD_RELAXED(fake_time);
    /* Check times its tests by another clock. */
    if (milliseconds == 0 || clock != CLOCK_MONOTONIC_COARSE)
        return real_clock_gettime(clock, now);
    *now = (struct timespec){(time_t)(milliseconds / 1000), (long)(milliseconds % 1000 * 1000000)};
    return 0;
}

/* A kernel refuses a start inside a page, and rounds the length up. */
WRAPS(int, madvise, (void *start, size_t size, int advice))
{
    ADD_RELAXED(system_calls, 1);
    size_t page = max_size(simulated_page, 1);
    if (advice == MADV_DONTNEED && !is_aligned(start, page))
        abort();
    if (shows(ADVICE_IS_IGNORED))
        return 0;
    if (!world_refuses(RESOURCE_MADVISE))
        return real_madvise(start, advice == MADV_DONTNEED ? round_up(size, page) : size, advice);
    errno = EINVAL;
    return -1;
}

WRAPS(void *, metadata_allocate, (struct metadata * store, size_t size))
{
    void *record = world_refuses(RESOURCE_RECORD) ? NULL : real_metadata_allocate(store, size);
    world_count(RESOURCE_RECORD, record != NULL);
    return record;
}

WRAPS(void, metadata_free, (struct metadata * store, void *record, size_t size))
{
    world_count(RESOURCE_RECORD, -1);
    real_metadata_free(store, record, size);
}
