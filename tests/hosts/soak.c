/* soak SECONDS: threads keep a steady amount live while the mix of sizes keeps changing. Resident
 * memory must be no higher at the end than early on. Runs for at least a few cycles of mixes. */
#include "base/compiler.h"
#include "host.h"

#include <pthread.h>
#include <time.h>

enum { THREADS = 4, SLOTS = 1 << 16, CYCLES_MIN = 4, CYCLES_MAX = 1 << 16 };
#define LIVE_PER_THREAD (12 * MIB)

static const size_t size_bounds[] = {400, 3 * MIB, 2000, 60 * KIB, 9000, 500 * KIB};

static struct holding {
    uint64_t random;
    size_t bound;
    size_t live;
    size_t oldest;
    size_t newest;
    struct held {
        void *block;
        size_t size;
    } ring[SLOTS];
} holdings[THREADS];

/* Not quite the oldest, so that a few blocks of each mix outlive it, and pin their spans. */
static void free_an_old_block(struct holding *holding)
{
    size_t span = min_size(holding->newest - holding->oldest, 1000);
    struct held *old =
        &holding->ring[(holding->oldest + random_below(&holding->random, span)) % SLOTS];
    free(old->block);
    holding->live -= old->size;
    *old = holding->ring[holding->oldest++ % SLOTS];
}

static void *work(void *argument)
{
    struct holding *holding = argument;
    for (size_t turnover = 0; turnover < 2 * LIVE_PER_THREAD;) {
        size_t size = 1 + random_below(&holding->random, holding->bound);
        size_t align = (size_t)32 << random_below(&holding->random, size < 4 * KIB ? 2 : 8);
        while (holding->live + size > LIVE_PER_THREAD || holding->newest - holding->oldest == SLOTS)
            free_an_old_block(holding);
        void *block = memset(require_aligned(aligned_alloc(align, size), align), 1, size);
        holding->ring[holding->newest++ % SLOTS] = (struct held){block, size};
        holding->live += size;
        turnover += size;
    }
    return NULL;
}

/* Returns the highest resident size seen. */
static size_t run_cycle(size_t cycle)
{
    size_t highest = 0;
    for (size_t phase = 0; phase < COUNT_OF(size_bounds); phase++) {
        pthread_t threads[THREADS];
        for (size_t i = 0; i < THREADS; i++) {
            holdings[i].bound = size_bounds[(phase + i * cycle) % COUNT_OF(size_bounds)];
            REQUIRE(pthread_create(&threads[i], NULL, work, &holdings[i]) == 0);
        }
        for (size_t i = 0; i < THREADS; i++)
            pthread_join(threads[i], NULL);
        highest = max_size(highest, probe_resident());
    }
    return highest;
}

int main(int argc, char **argv)
{
    static size_t resident[CYCLES_MAX];
    REQUIRE(probe_is_injected() && argc == 2);
    for (size_t i = 0; i < THREADS; i++)
        holdings[i].random = i;
    time_t end = time(NULL) + strtol(argv[1], NULL, 10);
    size_t cycles = 0;
    for (; cycles < CYCLES_MIN || (time(NULL) < end && cycles < CYCLES_MAX); cycles++)
        resident[cycles] = run_cycle(cycles);

    size_t early = 0;
    size_t late = 0;
    for (size_t i = 0; i < max_size(cycles / 5, CYCLES_MIN / 2); i++) {
        early = max_size(early, resident[i]);
        late = max_size(late, resident[cycles - 1 - i]);
    }
    printf("%zu cycles with %zu MiB live; resident at most %zu MiB at first, %zu MiB at last\n",
           cycles, THREADS * LIVE_PER_THREAD / MIB, early / MIB, late / MIB);
    /* The peaks of a few cycles differ more by chance. */
    REQUIRE(late < early + early / (cycles < 100 ? 2 : 8));
    return EXIT_SUCCESS;
}
