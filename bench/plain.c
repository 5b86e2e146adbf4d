/* Patterns of plain malloc that programs are made of. */
#include "workload.h"

#include <pthread.h>
#include <string.h>

#define STEPS 4000000

/* Mostly small, now and then a few KiB, as in most programs. */
static size_t typical_size(uint64_t *random)
{
    return 1 + random_below(random,
                            (size_t)32
                                << (random_below(random, 16) == 0 ? 7 : random_below(random, 4)));
}

/* A tree is built, walked and freed, again and again. */
struct node {
    struct node *children[2];
};

// NOLINTNEXTLINE(misc-no-recursion)
static struct node *build_tree(unsigned depth, uint64_t *random)
{
    struct node *node = allocate_plain(sizeof *node + random_below(random, 64));
    for (size_t i = 0; i < COUNT_OF(node->children); i++)
        node->children[i] = depth > 0 ? build_tree(depth - 1, random) : NULL;
    return node;
}

// NOLINTNEXTLINE(misc-no-recursion)
static void free_tree(struct node *node)
{
    for (size_t i = 0; i < COUNT_OF(node->children) && node->children[i]; i++)
        free_tree(node->children[i]);
    free(node);
}

static void trees(void)
{
    uint64_t random = 1;
    for (unsigned depth = 6; depth <= 18; depth += 4) {
        for (size_t round = 0; round < (size_t)STEPS / 2 >> depth; round++)
            free_tree(build_tree(depth, &random));
    }
}

/* Strings and lists that grow by a few bytes at a time. */
static void small_realloc(void)
{
    static struct {
        char *text;
        size_t length;
    } strings[256];
    uint64_t random = 1;
    for (size_t step = 0; step < 4 * (size_t)STEPS; step++) {
        size_t i = random_below(&random, COUNT_OF(strings));
        if (random_below(&random, 24) == 0) {
            free(strings[i].text);
            strings[i].text = NULL;
            strings[i].length = 0;
        }
        strings[i].length += 1 + random_below(&random, 40);
        strings[i].text = checked(realloc(strings[i].text, strings[i].length), plain_align);
        strings[i].text[strings[i].length - 1] = 1;
    }
}

static void small_calloc(void)
{
    static void *blocks[2000];
    uint64_t random = 1;
    for (size_t step = 0; step < 2 * (size_t)STEPS; step++) {
        void **slot = &blocks[random_below(&random, COUNT_OF(blocks))];
        free(*slot);
        *slot = checked(calloc(1, typical_size(&random)), plain_align);
    }
}

/* Each short thread replaces some of the blocks that earlier threads left behind. */
static struct {
    CACHE_ALIGNED uint64_t random;
    void *blocks[2000];
} inheritances[4];

static void *replace_inherited(void *index)
{
    __auto_type own = &inheritances[(uintptr_t)index];
    for (size_t step = 0; step < 2000; step++) {
        void **slot = &own->blocks[random_below(&own->random, COUNT_OF(own->blocks))];
        free(*slot);
        *slot = allocate_plain(typical_size(&own->random));
    }
    return NULL;
}

static void thread_turnover(void)
{
    for (size_t generation = 0; generation < 800; generation++)
        run_threads(COUNT_OF(inheritances), replace_inherited);
}

/* Each thread frees one of the main thread's neighbouring blocks, and then works in small blocks of
 * its own. If those share a cache line, every write waits for another core. */
static void *neighbours[2];

static void *write_own_blocks(void *index)
{
    free(neighbours[(uintptr_t)index]);
    for (size_t round = 0; round < 20000; round++) {
        volatile uint64_t *counter = allocate_plain(sizeof *counter);
        for (size_t write = 0; write < 4000; write++)
            *counter = write;
        free((void *)counter);
    }
    return NULL;
}

static void false_sharing(void)
{
    for (size_t i = 0; i < COUNT_OF(neighbours); i++)
        neighbours[i] = allocate_plain(sizeof(uint64_t));
    run_threads(COUNT_OF(neighbours), write_own_blocks);
}

static void *typical_block(uint64_t *random)
{
    return allocate_plain(typical_size(random));
}

static void producer_consumer(void)
{
    pass_between_threads(2 * (size_t)STEPS, typical_block);
}

/* Buffers on both sides of the biggest size class, each partly used. */
static void mid_buffers(void)
{
    void *buffers[8] = {NULL};
    uint64_t random = 1;
    for (size_t step = 0; step < STEPS / 4; step++) {
        void **slot = &buffers[random_below(&random, COUNT_OF(buffers))];
        free(*slot);
        *slot = memset(allocate_plain(100 * KIB + random_below(&random, 900 * KIB)), 1, KIB);
    }
}

const struct workload plain_workloads[] = {
    {"trees", trees},
    {"small-realloc", small_realloc},
    {"small-calloc", small_calloc},
    {"thread-turnover", thread_turnover},
    {"false-sharing", false_sharing},
    {"producer-consumer", producer_consumer},
    {"mid-buffers", mid_buffers},
    {NULL, NULL},
};
