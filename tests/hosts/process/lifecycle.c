/* Allocation at the awkward moments of a process's life. Runs under ALIGNED_MIN_ALIGN=64. */
#include "../host.h"
#include "base/compiler.h"
#include "neighbour.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

static void *preinit_blocks[8];

static void allocate_first(void)
{
    for (size_t i = 0; i < COUNT_OF(preinit_blocks); i++)
        preinit_blocks[i] = strdup("early");
}

#ifdef __GLIBC__
__attribute__((section(".preinit_array"), used))
#else /* musl has no .preinit_array */
__attribute__((section(".init_array"), used))
#endif
static void (*const preinit)(void) = allocate_first;

static void early(void)
{
    for (size_t i = 0; i < 2 * COUNT_OF(preinit_blocks); i++) {
        char *block = (i % 2 ? preinit_blocks : neighbour_early_blocks)[i / 2];
        block = require_aligned(realloc(require_aligned(block, 64), 5000), 64);
        REQUIRE(strcmp(block, "early") == 0);
        free(block);
    }
}

static void own_aligned_malloc(void)
{
    free(require_aligned(neighbour_buffer(), 256));
}

static void allocate_a_mixture(uint64_t *random)
{
    void *blocks[64];
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        size_t size = random_below(random, (size_t)16 << random_below(random, 17));
        blocks[i] = require_aligned(malloc(size), 64);
    }
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        free(blocks[i]);
}

static atomic_bool stopping;

static void *keep_allocating(void *seed)
{
    uint64_t random = (uintptr_t)seed;
    while (!stopping) {
        allocate_a_mixture(&random);
        if ((uintptr_t)seed % 16 == 0)
            neighbour_work();
    }
    return NULL;
}

static void start_threads(pthread_t *threads, size_t count, void *(*body)(void *index))
{
    for (size_t i = 0; i < count; i++)
        REQUIRE(pthread_create(&threads[i], NULL, body, (void *)i) == 0);
}

static atomic_uint storming;

/* At a lower priority, or the forking thread and its children would get a 65th of the processors.
 * On Linux each thread has its own. */
static void *join_the_storm(void *seed)
{
    setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + 10);
    storming++;
    return keep_allocating(seed);
}

static void fork_storm(void)
{
    pthread_t threads[64];
    start_threads(threads, COUNT_OF(threads), join_the_storm);
    for (uint64_t random = 0, round = 0; round < 40; round++) {
        /* So that each fork finds them all at work, and somewhere new. */
        do
            usleep(5000);
        while (storming < COUNT_OF(threads));
        pid_t child = fork();
        if (child == 0) {
            alarm(60);
            for (size_t i = 0; i < 20; i++)
                allocate_a_mixture(&random);
            _exit(EXIT_SUCCESS);
        }
        require_success(child);
    }
    stopping = true;
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
}

static void allocate_at_exit(void)
{
    uint64_t random = 1;
    allocate_a_mixture(&random);
}

static void exit_while_threads_allocate(void)
{
    pthread_t threads[8];
    REQUIRE(atexit(allocate_at_exit) == 0);
    start_threads(threads, COUNT_OF(threads), keep_allocating);
    usleep(20000);
}

static pthread_key_t key;

/* The value counts the rounds that are left. Odd threads allocate only in the last round, after
 * which no destructor runs. */
static void on_thread_exit(void *value)
{
    size_t rounds_left = (uintptr_t)value / 2;
    if (rounds_left == 1 || (uintptr_t)value % 2 == 0) {
        free(memset(require_aligned(malloc(3000), 64), 1, 3000));
        free(memset(require_aligned(malloc(100), 64), 1, 100));
    }
    if (rounds_left > 1)
        pthread_setspecific(key, (char *)value - 2);
}

static void *short_life(void *index)
{
    pthread_setspecific(key, (char *)index + (size_t)2 * PTHREAD_DESTRUCTOR_ITERATIONS);
    return NULL;
}

static void run_short_threads(size_t count)
{
    for (size_t started = 0; started < count; started += 2) {
        pthread_t threads[2];
        start_threads(threads, COUNT_OF(threads), short_life);
        pthread_join(threads[0], NULL);
        pthread_join(threads[1], NULL);
    }
}

static void short_threads(void)
{
    REQUIRE(pthread_key_create(&key, on_thread_exit) == 0);
    run_short_threads(5000);
    size_t settled = probe_resident();
    run_short_threads(95000);
    REQUIRE(probe_resident() < settled + 4 * MIB);
}

/* Chains blocks until memory runs out, frees them, and returns their total size. */
static size_t exhaust(size_t size, size_t align)
{
    size_t total = 0;
    void **chain = NULL;
    for (void **block = NULL;; chain = block, total += size) {
        block = align ? aligned_alloc(align, size) : malloc(size);
        if (!block)
            break;
        *block = chain;
    }
    REQUIRE(errno == ENOMEM);
    while (chain) {
        void **next = *chain;
        free(chain);
        chain = next;
    }
    return total;
}

/* Runs under `ulimit -v` of 256 MiB. Later rounds lose some to the backend's fragmentation. What
 * jemalloc loses also depends on where the kernel happens to put its mappings. */
static void limited_address_space(void)
{
    const size_t sizes[] = {1024, 64 * KIB, MIB, 128, 5 * MIB, 4 * KIB};
    size_t first = (probe_jemalloc_in_use() > 0 ? 140 : 200) * MIB;
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        REQUIRE(exhaust(sizes[i], 128) > (i == 0 ? first : first / 2));
        REQUIRE(exhaust(sizes[i], 0) > first / 2);
    }
}

/* The same limit, with aligned blocks alone. Each size needs the address space of the one before.
 */
static void limited_aligned_blocks(void)
{
    for (size_t size = 256; size <= 4 * MIB; size *= 128)
        REQUIRE(exhaust(size, 64) > 150 * MIB);
    for (size_t size = 256; size <= 4 * MIB; size *= 128)
        REQUIRE(exhaust(size, min_size(size, MIB)) > 128 * MIB);
}

/* The same limit. What the heap keeps must not starve the host's own mappings. */
static void limited_then_mmap(void)
{
    REQUIRE(exhaust(MIB, 128) > 150 * MIB);
    REQUIRE(mmap(NULL, 150 * MIB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
}

/* The same limit. A block holds no more addresses than its size needs. */
static void limited_resizing(void)
{
    free(require_aligned(realloc(require_aligned(malloc(222 * MIB), 16), 226 * MIB), 16));
    require_aligned(realloc(require_aligned(malloc(150 * MIB), 16), MIB), 16);
    free(require_aligned(malloc(150 * MIB), 16));
    for (size_t i = 0; i < 100; i++)
        require_aligned(realloc(require_aligned(malloc(64 * MIB), 16), 100000), 16);
}

/* A growing block needs room only for its new size. */
static void limited_data(void)
{
    REQUIRE(setrlimit(RLIMIT_DATA, &(struct rlimit){300 * MIB, 300 * MIB}) == 0);
    free(malloc(100 * MIB));
    void *block = require_aligned(malloc(100 * MIB), 64);
    free(require_aligned(realloc(block, 190 * MIB), 64));
    free(require_aligned(malloc(200 * MIB), 64));
}

/* A limit that the program sets itself. Our spare address space must not use it up. */
static void limited_later(void)
{
    REQUIRE(setrlimit(RLIMIT_AS, &(struct rlimit){GIB, GIB}) == 0);
    void *block = require_aligned(malloc(20 * MIB), 64);
    require_aligned(realloc(malloc(100), 12 * MIB), 64);
    REQUIRE(mmap(NULL, 850 * MIB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
    free(block);
}

/* With no rule, plain calls never reach the heap. Polls instead of timing. */
static void decay_under_plain_use(void)
{
    size_t before = probe_resident();
    free(memset(require_aligned(aligned_alloc(64, 50 * MIB), 64), 1, 50 * MIB));
    for (size_t poll = 0; poll < 3000 && probe_resident() > before + 8 * MIB; poll++) {
        for (size_t i = 0; i < 100; i++)
            free(malloc(100));
        usleep(10000);
    }
    REQUIRE(probe_resident() <= before + 8 * MIB);
}

/* The heap's memory serves every thread, so it must not come from an arena that a program owns. */
static void destroy_a_jemalloc_arena(void)
{
    int (*control)(const char *, void *, size_t *, void *, size_t) = dlsym(RTLD_DEFAULT, "mallctl");
    REQUIRE(control);
    unsigned own = 0;
    unsigned usual = 0;
    size_t size = sizeof own;
    REQUIRE(control("arenas.create", &own, &size, NULL, 0) == 0);
    REQUIRE(control("thread.arena", &usual, &size, &own, sizeof own) == 0);
    void *blocks[3];
    for (unsigned i = 0; i < COUNT_OF(blocks); i++) {
        blocks[i] = require_aligned(aligned_alloc(256, KIB << 6 * i), 256);
        pattern_write(blocks[i], KIB << 6 * i, i);
    }
    REQUIRE(control("thread.arena", NULL, NULL, &usual, sizeof usual) == 0);
    REQUIRE(control("thread.tcache.flush", NULL, NULL, NULL, 0) == 0);
    char name[40];
    snprintf(name, sizeof name, "arena.%u.destroy", own);
    REQUIRE(control(name, NULL, NULL, NULL, 0) == 0);
    for (unsigned i = 0; i < COUNT_OF(blocks); i++)
        REQUIRE(pattern_holds(blocks[i], KIB << 6 * i, i));
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"early", early},
        {"own-aligned-malloc", own_aligned_malloc},
        {"fork-storm", fork_storm},
        {"exit-while-threads-allocate", exit_while_threads_allocate},
        {"short-threads", short_threads},
        {"limited-address-space", limited_address_space},
        {"limited-aligned-blocks", limited_aligned_blocks},
        {"destroy-arena", destroy_a_jemalloc_arena},
        {"limited-data", limited_data},
        {"limited-then-mmap", limited_then_mmap},
        {"limited-resizing", limited_resizing},
        {"limited-later", limited_later},
        {"decay-under-plain-use", decay_under_plain_use},
        {NULL, NULL},
    };
    REQUIRE(probe_is_injected());
    return run_scenario(scenarios, argc, argv);
}
