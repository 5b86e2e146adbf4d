/* malloc_trim beside other threads, busy or asleep. Runs under ALIGNED_MIN_ALIGN=64. */
#include "../host.h"
#include "base/compiler.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

enum { CHURNERS = 3, SLEEPERS = 4 };

/* Looked up, because musl does not declare it. */
static void trim(void)
{
    int (*malloc_trim)(size_t) = (int (*)(size_t))dlsym(RTLD_DEFAULT, "malloc_trim");
    REQUIRE(malloc_trim);
    malloc_trim(0);
}

static void start_threads(pthread_t *threads, size_t count, void *(*run)(void *))
{
    for (size_t i = 0; i < count; i++)
        REQUIRE(pthread_create(&threads[i], NULL, run, NULL) == 0);
}

static void join_threads(const pthread_t *threads, size_t count)
{
    for (size_t i = 0; i < count; i++)
        REQUIRE(pthread_join(threads[i], NULL) == 0);
}

struct stamped {
    void *block;
    size_t size;
    unsigned stamp;
};

static struct stamped make_stamped(size_t size, unsigned stamp)
{
    bool is_zeroed = stamp % 4 == 0;
    void *block = require_aligned(is_zeroed ? calloc(1, size) : malloc(size), 64);
    REQUIRE(!is_zeroed || is_all_zero(block, size));
    pattern_write(block, size, stamp);
    return (struct stamped){block, size, stamp};
}

static void check_and_free(struct stamped stamped)
{
    REQUIRE(pattern_holds(stamped.block, stamped.size, stamped.stamp));
    free(stamped.block);
}

static atomic_uint churners_started;
static atomic_uint churners_done;
static atomic_uint trims;

/* Mostly tiny blocks, so that much of the time goes on the paths that take no lock. */
static void *churn(void *unused)
{
    enum { ROUNDS = 50000, TRIMS = 100 };
    uint64_t random = atomic_fetch_add(&churners_started, 1) + 1;
    struct stamped held[64] = {0};
    unsigned first_trim = trims;
    for (size_t round = 0; round < ROUNDS || trims - first_trim < TRIMS; round++) {
        struct stamped *slot = &held[random_below(&random, COUNT_OF(held))];
        size_t bound = round % 4096 == 0 ? 400 * KIB : round % 256 == 0 ? 40 * KIB : 200;
        check_and_free(*slot);
        *slot =
            make_stamped(1 + random_below(&random, bound), (unsigned)random_below(&random, GIB));
    }
    for (size_t i = 0; i < COUNT_OF(held); i++)
        check_and_free(held[i]);
    churners_done++;
    return unused;
}

static void trim_beside_churn(void)
{
    pthread_t threads[CHURNERS];
    start_threads(threads, CHURNERS, churn);
    for (; churners_done < CHURNERS; trims++)
        trim();
    join_threads(threads, CHURNERS);
}

/* Each round overflows the thread's cache, and frees what some other thread allocated. So all
 * threads work on the same central lists. */
static void *swap_batches(void *unused)
{
    enum { BLOCKS = 8000, ROUNDS = 30 };
    static struct stamped *_Atomic passed_on;
    unsigned stamp = atomic_fetch_add(&churners_started, 1) * BLOCKS * ROUNDS;
    for (size_t round = 0; round < ROUNDS; round++) {
        struct stamped *batch = require_aligned(malloc(BLOCKS * sizeof *batch), 64);
        for (size_t i = 0; i < BLOCKS; i++)
            batch[i] = make_stamped(200, stamp++);
        batch = atomic_exchange(&passed_on, batch);
        for (size_t i = 0; batch && i < BLOCKS; i++)
            check_and_free(batch[i]);
        free(batch);
    }
    churners_done++;
    return unused;
}

static void trim_beside_hand_overs(void)
{
    pthread_t threads[2 * CHURNERS];
    start_threads(threads, COUNT_OF(threads), swap_batches);
    for (; churners_done < COUNT_OF(threads); usleep(5000))
        trim();
    join_threads(threads, COUNT_OF(threads));
}

static pthread_barrier_t everyone;

/* One block of each size, over 512 KiB in all. Using them often earns the thread's cache a budget
 * that holds them. */
static void *fill_cache_and_sleep(void *unused)
{
    enum { ROUNDS = 1000, BLOCKS = 9 };
    void *blocks[BLOCKS];
    for (size_t round = 1; round <= ROUNDS; round++) {
        size_t size = 16 * KIB;
        for (size_t i = 0; i < BLOCKS; i++, size += size / 3)
            blocks[i] = memset(require_aligned(malloc(size), 64), 1, round < ROUNDS ? 1 : size);
        if (round == ROUNDS) {
            pthread_barrier_wait(&everyone);
            pthread_barrier_wait(&everyone);
        }
        for (size_t i = 0; i < BLOCKS; i++)
            free(blocks[i]);
    }
    pthread_barrier_wait(&everyone);
    pthread_barrier_wait(&everyone);
    check_and_free(make_stamped(16 * KIB, 1));
    return unused;
}

static void trim_sleepers(void)
{
    pthread_t threads[SLEEPERS];
    REQUIRE(pthread_barrier_init(&everyone, NULL, SLEEPERS + 1) == 0);
    start_threads(threads, SLEEPERS, fill_cache_and_sleep);
    /* The threads hold their blocks between the first two waits, and sleep between the last two. */
    pthread_barrier_wait(&everyone);
    size_t full = probe_resident();
    pthread_barrier_wait(&everyone);
    pthread_barrier_wait(&everyone);
    trim();
    if (probe_can_reclaim_from_sleepers())
        REQUIRE(probe_resident() < full - 384 * KIB * SLEEPERS);
    pthread_barrier_wait(&everyone);
    join_threads(threads, SLEEPERS);
}

/* One block in each 64 KiB stays, so no span becomes empty. */
static void trim_used_spans(void)
{
    enum { BLOCK = 1024, KEPT_EVERY = 64 };
    static struct stamped blocks[16 * KIB];
    if (sysconf(_SC_PAGESIZE) > 4096)
        return;
    for (unsigned i = 0; i < COUNT_OF(blocks); i++)
        blocks[i] = make_stamped(BLOCK, i);
    size_t full = probe_resident();
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        if ((uintptr_t)blocks[i].block / BLOCK % KEPT_EVERY != 0) {
            check_and_free(blocks[i]);
            blocks[i] = (struct stamped){0};
        }
    }
    trim();
    REQUIRE(probe_resident() + COUNT_OF(blocks) * BLOCK / 2 < full);
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        check_and_free(blocks[i]);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"beside-churn", trim_beside_churn},
        {"beside-hand-overs", trim_beside_hand_overs},
        {"sleeping-threads", trim_sleepers},
        {"used-spans", trim_used_spans},
        {NULL, NULL},
    };
    REQUIRE(probe_is_injected());
    return run_scenario(scenarios, argc, argv);
}
