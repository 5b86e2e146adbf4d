/* How much freed memory stays resident, with no rule and whatever ALIGNED_KEEP says.
 *
 *     keep burst SIZE    prints the MiB that stay after one burst of such blocks
 *     keep loop SIZE     prints the fewest page faults in a later round of a loop over them
 *     keep pauses SIZE   succeeds if a loop that sleeps between its rounds stops faulting, and its
 *                        memory goes back once the rounds become small
 *     keep handover SIZE prints the page faults for 2 MiB of such blocks, after other threads have
 *                        freed blocks of sizes that are no longer in use
 */
#include "host.h"

#include <pthread.h>
#include <sys/prctl.h>
#include <unistd.h>

#define TOTAL (200 * MIB)
#define TOTAL_BETWEEN_PAUSES (40 * MIB)
/* More than two decay periods. */
#define PAUSE_MICROSECONDS 2100000

static void *blocks[TOTAL / 64];

/* Returns the page faults that it took. */
static size_t use_and_free(size_t total, size_t size)
{
    size_t faults = probe_page_faults();
    size_t count = total / size;
    for (size_t i = 0; i < count; i++)
        blocks[i] = memset(require_aligned(malloc(size), MALLOC_ALIGN), 1, size);
    for (size_t i = 0; i < count; i++)
        free(blocks[i]);
    return probe_page_faults() - faults;
}

static size_t loop(size_t size)
{
    use_and_free(TOTAL, size);
    use_and_free(TOTAL, size);
    /* On a busy machine, a round can take long enough for the kept memory to decay. */
    size_t fewest = SIZE_MAX;
    for (int round = 0; round < 5; round++)
        fewest = min_size(fewest, use_and_free(TOTAL, size));
    return fewest;
}

static void loop_with_pauses(size_t size, size_t resident_before)
{
    size_t few = TOTAL_BETWEEN_PAUSES / (size_t)getpagesize() / 20;
    for (int round = 1; use_and_free(TOTAL_BETWEEN_PAUSES, size) > few; round++) {
        REQUIRE(round < 5);
        usleep(PAUSE_MICROSECONDS);
    }
    for (int round = 1; probe_resident() > resident_before + 4 * MIB; round++) {
        REQUIRE(round < 5);
        usleep(PAUSE_MICROSECONDS);
        use_and_free(128 * KIB, 64);
    }
}

static void *free_blocks(void *count)
{
    for (size_t i = 0; i < *(size_t *)count; i++)
        free(blocks[i]);
    return NULL;
}

/* Allocates 192 KiB in each of the sizes, for another thread to free. */
static void hand_over(size_t first_size, size_t last_size)
{
    size_t count = 0;
    for (size_t size = first_size; size <= last_size; size += 16) {
        for (size_t i = 0; i < 192 * KIB / size; i++)
            blocks[count++] = memset(require_aligned(malloc(size), MALLOC_ALIGN), 1, size);
    }
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, free_blocks, &count) == 0);
    pthread_join(thread, NULL);
}

static size_t faults_after_handover(size_t size)
{
    hand_over(32, 256);
    for (int round = 0; round < 40; round++)
        hand_over(16, 16);
    return use_and_free(2 * MIB, size);
}

int main(int argc, char **argv)
{
    REQUIRE(probe_is_injected() && argc == 3);
    size_t size = strtoul(argv[2], NULL, 10);
    REQUIRE(size >= 64 && size <= TOTAL);
    memset(blocks, 0, sizeof blocks);
    size_t before = probe_resident();
    if (strcmp(argv[1], "burst") == 0) {
        use_and_free(TOTAL, size);
        printf("%zu\n", (max_size(probe_resident(), before) - before) / MIB);
        return 0;
    }
    /* Huge pages would hide the faults. */
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    if (strcmp(argv[1], "pauses") == 0)
        loop_with_pauses(size, before);
    else if (strcmp(argv[1], "handover") == 0)
        printf("%zu\n", faults_after_handover(size));
    else
        printf("%zu\n", loop(size));
    return 0;
}
