/* Workloads whose time is the allocator's. */
#include "base/compiler.h"
#include "workload.h"

#include <sched.h>

#define CALLS 16000000

/* Replaces a random one of `live` blocks, again and again. Inlined, so that `next` is too. */
ALWAYS_INLINE void churn(size_t live, size_t calls, uint64_t seed, void *(*next)(uint64_t *random))
{
    void **blocks = checked(calloc(live + 1, sizeof *blocks), 1);
    blocks[0] = NULL;
    for (size_t call = 0; call < calls; call++) {
        size_t slot = random_below(&seed, live);
        free(blocks[slot]);
        blocks[slot] = next(&seed);
    }
    for (size_t slot = 0; slot < live; slot++)
        free(blocks[slot]);
    free(blocks);
}

ALWAYS_INLINE void *small_32(uint64_t *random)
{
    return allocate_aligned(32, 1 + random_below(random, KIB));
}

ALWAYS_INLINE void *small_64(uint64_t *random)
{
    return allocate_aligned(64, 1 + random_below(random, KIB));
}

ALWAYS_INLINE void *small_plain(uint64_t *random)
{
    return allocate_plain(1 + random_below(random, KIB));
}

ALWAYS_INLINE void *any_alignment(uint64_t *random)
{
    size_t align = (size_t)16 << random_below(random, 9);
    return allocate_aligned(align, 1 + random_below(random, 8 * KIB));
}

ALWAYS_INLINE void *io_buffer(uint64_t *random)
{
    return allocate_aligned(4 * KIB, (1 + random_below(random, 64)) * 4 * KIB);
}

static void pair(void)
{
    for (size_t call = 0; call < 2 * (size_t)CALLS; call++)
        free(allocate_aligned(64, 200));
}

static void churn_32(void)
{
    churn(1000, CALLS, 1, small_32);
}

static void churn_64(void)
{
    churn(1000, CALLS, 1, small_64);
}

static void churn_10k_live(void)
{
    churn(10000, CALLS, 1, small_64);
}

static void churn_plain(void)
{
    churn(1000, CALLS, 1, small_plain);
}

static void mixed(void)
{
    churn(1000, CALLS / 2, 1, any_alignment);
}

static void io_buffers(void)
{
    churn(64, CALLS / 4, 1, io_buffer);
}

static size_t core_count(void)
{
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (size_t)CPU_COUNT(&cores) : 1;
}

static size_t calls_per_thread;

static void *churn_in_thread(void *index)
{
    churn(1000, calls_per_thread, 1 + (uintptr_t)index, small_64);
    return NULL;
}

/* The same number of calls in all, however many threads share them. */
static void churn_in_threads(size_t count)
{
    calls_per_thread = CALLS * core_count() / count;
    run_threads(count, churn_in_thread);
}

static void every_core(void)
{
    churn_in_threads(core_count());
}

static void threads_64(void)
{
    churn_in_threads(64);
}

static void batch(void)
{
    static void *blocks[50000];
    uint64_t random = 1;
    for (size_t round = 0; round < CALLS / 4 / COUNT_OF(blocks); round++) {
        for (size_t i = 0; i < COUNT_OF(blocks); i++)
            blocks[i] = small_64(&random);
        for (size_t i = 0; i < COUNT_OF(blocks); i++)
            free(blocks[i]);
    }
}

static void *next_small_64(uint64_t *random)
{
    return small_64(random);
}

static void cross_thread(void)
{
    pass_between_threads(CALLS / 4, next_small_64);
}

const struct workload speed_workloads[] = {
    {"pair", pair},
    {"churn-32", churn_32},
    {"churn-64", churn_64},
    {"churn-10k-live", churn_10k_live},
    {"churn-plain", churn_plain},
    {"every-core", every_core},
    {"64-threads", threads_64},
    {"mixed", mixed},
    {"io-buffers", io_buffers},
    {"batch", batch},
    {"cross-thread", cross_thread},
    {NULL, NULL},
};
