/* pattern SIZE CALL LIVE ORDER TOUCH THREADS MANNER ROUNDS: runs one pattern of the cost grid.
 *
 * In each round, each thread allocates LIVE blocks, touches them, and frees them in ORDER. At the
 * end it prints its page faults, its peak memory in KiB, its seconds, and the file of its malloc.
 * The program's own arrays are mapped, so that they leave the allocator's heap as it is. */
#include "workload.h"

#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

/* Any other CALL is an alignment. */
enum call { MALLOC, CALLOC, REALLOC_UP, REALLOC_DOWN, ALIGNED };
static const char *const calls[] = {"malloc", "calloc", "realloc-up", "realloc-down"};

enum order { NEWEST, OLDEST, RANDOM, EVERY_OTHER, OTHER_THREAD, ORDERS };
static const char *const orders[] = {"newest", "oldest", "random", "every-other", "other-thread"};

static struct {
    size_t size;
    enum call call;
    size_t align;
    size_t live;
    enum order order;
    bool touches_all;
    size_t threads;
    bool sleeps; /* the threads run one after another, and each then sleeps for good */
    size_t rounds;
} pattern;

static char **all_blocks;
static size_t *shuffled;
static pthread_barrier_t barrier;
static sem_t finished;

void fail_workload(const char *problem)
{
    fprintf(stderr, "%s\n", problem);
    exit(EXIT_FAILURE);
}

static char *touch(char *block, size_t size)
{
    checked(block, 1);
    for (size_t offset = 4 * KIB; pattern.touches_all && offset < size; offset += 4 * KIB)
        ((volatile char *)block)[offset] = 1;
    return block;
}

static char *new_block(void)
{
    size_t size = pattern.size;
    switch (pattern.call) {
    case CALLOC:
        return touch(calloc(1, size), size);
    case REALLOC_UP:
        return touch(malloc(size / 2), size / 2);
    case ALIGNED:
        return touch(allocate_aligned(pattern.align, size), size);
    default:
        return touch(malloc(size), size);
    }
}

static void fill(char **blocks, size_t step)
{
    for (size_t i = 0; i < pattern.live; i += step)
        blocks[i] = new_block();
    if (pattern.call != REALLOC_UP && pattern.call != REALLOC_DOWN)
        return;
    size_t size = pattern.call == REALLOC_UP ? pattern.size : pattern.size / 2;
    for (size_t i = 0; i < pattern.live; i += step)
        blocks[i] = touch(realloc(blocks[i], size), size);
}

static void empty(char **blocks)
{
    for (size_t i = 0; i < pattern.live; i++) {
        size_t index = pattern.order == NEWEST ? pattern.live - 1 - i : i;
        free(blocks[pattern.order == RANDOM ? shuffled[i] : index]);
    }
}

/* Each thread frees the blocks of the next. With one thread, a helper frees and does no more. */
static void hand_over(size_t index)
{
    if (index < pattern.threads)
        fill(all_blocks + index * pattern.live, 1);
    pthread_barrier_wait(&barrier);
    if (index == 1 || pattern.threads > 1)
        empty(all_blocks + (index + 1) % pattern.threads * pattern.live);
    pthread_barrier_wait(&barrier);
}

static void run_round(char **blocks)
{
    fill(blocks, 1);
    if (pattern.order == EVERY_OTHER) {
        for (size_t i = 0; i < pattern.live; i += 2)
            free(blocks[i]);
        fill(blocks, 2);
    }
    empty(blocks);
}

static void run_rounds(size_t index)
{
    for (size_t round = 0; round < pattern.rounds; round++) {
        if (pattern.order == OTHER_THREAD)
            hand_over(index);
        else
            run_round(all_blocks + index * pattern.live);
    }
}

static void *work(void *index)
{
    if (!pattern.sleeps)
        pthread_barrier_wait(&barrier);
    run_rounds((size_t)index);
    sem_post(&finished);
    if (pattern.sleeps)
        pause();
    return NULL;
}

static void run_in_threads(size_t count)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 256 * KIB);
    pthread_barrier_init(&barrier, NULL, (unsigned)count);
    sem_init(&finished, 0, 0);
    for (size_t i = 0; i < count; i++) {
        if (pthread_create(&(pthread_t){0}, &attributes, work, (void *)i) != 0)
            fail_workload("cannot start a thread");
        if (pattern.sleeps)
            sem_wait(&finished);
    }
    for (size_t i = 0; i < count && !pattern.sleeps; i++)
        sem_wait(&finished);
}

/* The index of the word, or `count`. */
static unsigned find(const char *word, const char *const *words, unsigned count)
{
    unsigned index = 0;
    while (index < count && strcmp(word, words[index]) != 0)
        index++;
    return index;
}

static void read_pattern(char **argv)
{
    pattern.size = strtoul(argv[1], NULL, 10);
    pattern.call = find(argv[2], calls, COUNT_OF(calls));
    pattern.align = strtoul(argv[2], NULL, 10);
    pattern.live = strtoul(argv[3], NULL, 10);
    pattern.order = find(argv[4], orders, COUNT_OF(orders));
    pattern.touches_all = strcmp(argv[5], "all") == 0;
    pattern.threads = strtoul(argv[6], NULL, 10);
    pattern.sleeps = strcmp(argv[7], "asleep") == 0;
    pattern.rounds = strtoul(argv[8], NULL, 10);
    if (pattern.size < 2 || (pattern.call == ALIGNED && !is_power_of_two(pattern.align)) ||
        pattern.live == 0 || pattern.order == ORDERS || pattern.threads == 0 ||
        (pattern.sleeps && pattern.order == OTHER_THREAD))
        fail_workload("there is no such pattern");
}

static void *map_words(size_t count)
{
    void *words = mmap(NULL, count * sizeof(void *), PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (words == MAP_FAILED)
        fail_workload("out of memory");
    return words;
}

static void prepare_arrays(void)
{
    all_blocks = map_words(pattern.threads * pattern.live);
    shuffled = map_words(pattern.live);
    uint64_t random = 1;
    for (size_t i = 0; i < pattern.live; i++) {
        size_t other = random_below(&random, i + 1);
        shuffled[i] = shuffled[other];
        shuffled[other] = i;
    }
}

static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* getrusage would count the peak of the program that started this one. */
static unsigned long peak_kib(void)
{
    char line[256] = "";
    FILE *status = fopen("/proc/self/status", "re");
    if (!status)
        fail_workload("cannot read /proc/self/status");
    while (strncmp(line, "VmHWM:", strlen("VmHWM:")) != 0 && fgets(line, sizeof line, status)) {
    }
    fclose(status);
    return strtoul(line + strlen("VmHWM:"), NULL, 10);
}

int main(int argc, char **argv)
{
    if (argc != 9)
        fail_workload("usage: pattern SIZE CALL LIVE ORDER all|first THREADS busy|asleep ROUNDS");
    read_pattern(argv);
    prepare_arrays();
    free(malloc(1));

    double started = seconds();
    if (pattern.order == OTHER_THREAD)
        run_in_threads(max_size(pattern.threads, 2));
    else if (pattern.threads > 1)
        run_in_threads(pattern.threads);
    else
        run_rounds(0);
    double elapsed = seconds() - started;

    struct rusage usage;
    Dl_info owner;
    getrusage(RUSAGE_SELF, &usage);
    dladdr(dlsym(RTLD_DEFAULT, "malloc"), &owner);
    printf("%ld %lu %.6f %s\n", usage.ru_minflt, peak_kib(), elapsed, owner.dli_fname);
    return EXIT_SUCCESS;
}
