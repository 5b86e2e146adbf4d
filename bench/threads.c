/* The ways in which workloads use threads. */
#include "workload.h"

#include <pthread.h>
#include <sched.h>

void run_threads(size_t count, void *(*body)(void *index))
{
    pthread_t *threads = allocate_plain(count * sizeof *threads);
    for (size_t i = 0; i < count; i++) {
        if (pthread_create(&threads[i], NULL, body, (void *)i) != 0)
            fail_workload("cannot start a thread");
    }
    for (size_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    free(threads);
}

/* Blocks cross in parcels, so that the queue's own cost stays small. */
static struct parcel {
    CACHE_ALIGNED atomic_bool full;
    void *blocks[255];
} parcels[16];

static size_t parcel_count;
static void *(*produce)(uint64_t *random);

static void *produce_or_consume(void *is_consumer)
{
    uint64_t random = 1;
    for (size_t turn = 0; turn < parcel_count; turn++) {
        struct parcel *parcel = &parcels[turn % COUNT_OF(parcels)];
        while (atomic_load(&parcel->full) != (is_consumer != NULL))
            sched_yield();
        for (size_t i = 0; i < COUNT_OF(parcel->blocks); i++) {
            if (!is_consumer)
                parcel->blocks[i] = produce(&random);
            else if (*(volatile char *)parcel->blocks[i] == 1)
                free(parcel->blocks[i]);
            else
                fail_workload("a live block was overwritten");
        }
        atomic_store(&parcel->full, !is_consumer);
    }
    return NULL;
}

void pass_between_threads(size_t blocks, void *(*next)(uint64_t *random))
{
    parcel_count = blocks / COUNT_OF(parcels[0].blocks);
    produce = next;
    run_threads(2, produce_or_consume);
}
