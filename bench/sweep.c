/* One workload whose shape is given by its name, to look for cliffs:
 *
 *     sweep-SIZE-ALIGN-LIVE-THREADS
 *
 * The threads share LIVE blocks of half to all of SIZE bytes. They allocate them, replace them at
 * random, and free them. Every page of a block is written. ALIGN 0 means plain malloc. */
#include "workload.h"

#include <pthread.h>

static size_t size;
static size_t align;
static size_t live_per_thread;
static size_t steps_per_thread;
static pthread_barrier_t all_are_done;

static void *written_block(uint64_t *random)
{
    size_t bytes = size - random_below(random, size / 2 + 1);
    volatile char *block = align ? allocate_aligned(align, bytes) : allocate_plain(bytes);
    for (size_t offset = 4 * KIB; offset < bytes; offset += 4 * KIB)
        block[offset] = 1;
    return (void *)block;
}

static void *work(void *index)
{
    uint64_t random = 1 + (uintptr_t)index;
    void **blocks = allocate_plain(live_per_thread * sizeof *blocks);
    for (size_t i = 0; i < live_per_thread; i++)
        blocks[i] = written_block(&random);
    for (size_t step = 0; step < steps_per_thread; step++) {
        void **slot = &blocks[random_below(&random, live_per_thread)];
        free(*slot);
        *slot = written_block(&random);
    }
    /* Otherwise the peak would depend on how many threads happen to overlap. */
    pthread_barrier_wait(&all_are_done);
    for (size_t i = 0; i < live_per_thread; i++)
        free(blocks[i]);
    free(blocks);
    return NULL;
}

static size_t next_number(const char **shape)
{
    char *end = NULL;
    size_t number = strtoul(*shape + 1, &end, 10);
    if (**shape != '-' || end == *shape + 1)
        fail_workload("expected sweep-SIZE-ALIGN-LIVE-THREADS");
    *shape = end;
    return number;
}

void run_sweep(const char *shape)
{
    size = max_size(next_number(&shape), 1);
    align = next_number(&shape);
    size_t live = next_number(&shape);
    size_t threads = max_size(next_number(&shape), 1);
    live_per_thread = max_size(live / threads, 1);
    steps_per_thread = max_size(1000000 / (1 + max_size(size, align) / (8 * KIB)), 40) / threads;
    pthread_barrier_init(&all_are_done, NULL, (unsigned)threads);
    if (threads == 1)
        work(NULL);
    else
        run_threads(threads, work);
}
