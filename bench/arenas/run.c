/* run WORKLOAD PAIRS: allocates and frees that many blocks on one thread, and prints the seconds.
 * run --allocators: prints the names that the variable BENCH_ALLOCATOR can have.
 *
 * This program links libaligned. With LD_PRELOAD=libc.so.6, glibc is its malloc all the same. */
#include "../workload.h"
#include "aligned_arena.h"
#include "aligned_malloc.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#define POOL_SIZE (256 * MIB)
enum { LIVE = 1000 };

enum api { API_MALLOC, API_ARENA, API_ALIGNED_MALLOC };
enum pattern { PAIR, CHURN, BATCH, MIXED };

static const char *const pattern_names[] = {"pair", "churn", "batch", "mixed"};
static aligned_arena *arena;

void fail_workload(const char *problem)
{
    fprintf(stderr, "%s\n", problem);
    exit(EXIT_FAILURE);
}

/* ---- Workloads. They are compiled once for each API, so that every call is a direct one. ---- */

ALWAYS_INLINE void *allocate(enum api api, size_t align, size_t size)
{
    switch (api) {
    case API_ARENA:
        return checked(aligned_arena_malloc(arena, align, size), align);
    case API_ALIGNED_MALLOC:
        return checked(aligned_malloc(align, size), align);
    default:
        return checked(malloc(size), align);
    }
}

ALWAYS_INLINE void release(enum api api, void *block)
{
    switch (api) {
    case API_ARENA:
        aligned_arena_free(arena, block);
        break;
    case API_ALIGNED_MALLOC:
        aligned_free(block);
        break;
    default:
        free(block);
    }
}

/* Fills the slots, replaces random ones, and frees them all in order. */
ALWAYS_INLINE void churn(enum api api, size_t align, size_t least, size_t most, size_t replacements)
{
    static void *blocks[LIVE];
    static uint64_t seed = 1;
    uint64_t random = seed;
    for (size_t i = 0; i < LIVE; i++)
        blocks[i] = allocate(api, align, least + random_below(&random, most - least + 1));
    for (size_t i = 0; i < replacements; i++) {
        void **slot = &blocks[random_below(&random, LIVE)];
        release(api, *slot);
        *slot = allocate(api, align, least + random_below(&random, most - least + 1));
    }
    for (size_t i = 0; i < LIVE; i++)
        release(api, blocks[i]);
    seed = random;
}

ALWAYS_INLINE void run_pattern(enum api api, enum pattern pattern, size_t align, size_t pairs)
{
    switch (pattern) {
    case PAIR:
        for (size_t i = 0; i < pairs; i++)
            release(api, allocate(api, align, 200));
        break;
    case CHURN:
        churn(api, align, 1, KIB, pairs - LIVE);
        break;
    case BATCH:
        for (size_t i = 0; i < pairs / LIVE; i++)
            churn(api, align, 1, 256, 0);
        break;
    case MIXED:
        churn(api, align, KIB, 64 * KIB, pairs - LIVE);
        break;
    }
}

static void run(enum api api, enum pattern pattern, size_t align, size_t pairs)
{
    if (api == API_MALLOC)
        run_pattern(API_MALLOC, pattern, align, pairs);
    else if (api == API_ARENA)
        run_pattern(API_ARENA, pattern, align, pairs);
    else
        run_pattern(API_ALIGNED_MALLOC, pattern, align, pairs);
}

/* ---- Allocators ---- */

static void *map_pool(int sharing)
{
    return checked(mmap(NULL, POOL_SIZE, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0),
                   4 * KIB);
}

static void start_fixed(void)
{
    arena = aligned_arena_create(map_pool(MAP_PRIVATE), POOL_SIZE, 0);
}

static void *do_nothing(void *unused)
{
    return unused;
}

/* Once the process has had a second thread, a private arena takes its lock. */
static void start_fixed_with_lock(void)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, do_nothing, NULL) != 0 || pthread_join(thread, NULL) != 0)
        fail_workload("cannot start a thread");
    start_fixed();
}

static void start_shared(void)
{
    arena = aligned_arena_create(map_pool(MAP_SHARED), POOL_SIZE, ALIGNED_ARENA_SHARED);
}

static void start_main(void)
{
    arena = aligned_arena_main();
}

static const struct allocator {
    const char *name;
    enum api api;
    size_t align;
    void (*start)(void);
    const char *malloc_owner; /* how the name of the file that provides malloc must start */
} allocators[] = {
    {"glibc", API_MALLOC, 16, NULL, "libc."},
    {"fixed", API_ARENA, 16, start_fixed, "libaligned."},
    {"fixed-64", API_ARENA, 64, start_fixed, "libaligned."},
    {"fixed-with-lock", API_ARENA, 16, start_fixed_with_lock, "libaligned."},
    {"shared", API_ARENA, 64, start_shared, "libaligned."},
    {"main", API_ARENA, 64, start_main, "libaligned."},
    {"main-on-glibc", API_ARENA, 64, start_main, "libc."},
    {"aligned_malloc", API_ALIGNED_MALLOC, 64, NULL, "libaligned."},
    {"aligned_malloc-on-glibc", API_ALIGNED_MALLOC, 64, NULL, "libc."},
};

static const struct allocator *find_allocator(const char *name)
{
    for (size_t i = 0; name && i < COUNT_OF(allocators); i++) {
        if (strcmp(allocators[i].name, name) == 0)
            return &allocators[i];
    }
    fail_workload("BENCH_ALLOCATOR must be one of those that --allocators prints");
}

static enum pattern find_pattern(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(pattern_names); i++) {
        if (strcmp(pattern_names[i], name) == 0)
            return (enum pattern)i;
    }
    fail_workload("unknown workload");
}

static void require_malloc_from(const char *owner)
{
    Dl_info info;
    const char *file =
        dladdr(dlsym(RTLD_DEFAULT, "malloc"), &info) ? strrchr(info.dli_fname, '/') : NULL;
    if (!file || strncmp(file + 1, owner, strlen(owner)) != 0)
        fail_workload("the wrong library provides malloc");
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
    size_t pairs = argc > 2 ? strtoul(argv[2], NULL, 10) : 0;
    if (argc == 2 && strcmp(argv[1], "--allocators") == 0) {
        for (size_t i = 0; i < COUNT_OF(allocators); i++)
            puts(allocators[i].name);
        return EXIT_SUCCESS;
    }
    if (pairs < LIVE)
        fail_workload("usage: run WORKLOAD PAIRS | --allocators; PAIRS is at least 1000");
    enum pattern pattern = find_pattern(argv[1]);
    const struct allocator *allocator = find_allocator(getenv("BENCH_ALLOCATOR"));
    require_malloc_from(allocator->malloc_owner);
    if (allocator->start)
        allocator->start();
    double started = now();
    run(allocator->api, pattern, allocator->align, pairs);
    printf("%.6f\n", now() - started);
    return EXIT_SUCCESS;
}
