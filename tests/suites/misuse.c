/* Mistakes that the heap stops, in every mode of ordinary use. Runs under ALIGNED_MIN_ALIGN=64. */
#include "base/standard.h"
#include "support/suite.h"

#include <pthread.h>

static const size_t sizes[] = {1, 64, 3000, 20 * KIB, 256 * KIB, MIB, 40 * MIB, 400 * MIB};

static void expect_abort_at_every_size(void (*misuse)(size_t size), const char *text)
{
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        expect_abort(misuse, sizes[i], text);
}

static void *freed_block(size_t size)
{
    void *volatile block = malloc(size);
    free(block);
    return block;
}

static void free_twice(size_t size)
{
    free(freed_block(size));
}

static void free_twice_with_another_between(size_t size)
{
    void *other = malloc(64);
    void *block = freed_block(size);
    free(other);
    free(block);
}

static void *free_in_thread(void *block)
{
    free(block);
    return NULL;
}

static void free_in_two_threads(size_t size)
{
    void *block = malloc(size);
    pthread_t thread;
    pthread_create(&thread, NULL, free_in_thread, block);
    pthread_join(thread, NULL);
    free(block);
}

/* The thread's exit empties its span, whose memory the next large block gets. */
static void *use_briefly(void *size)
{
    free(malloc((size_t)size));
    return NULL;
}

static void use_in_a_short_thread(size_t size)
{
    pthread_t thread;
    EXPECT(pthread_create(&thread, NULL, use_briefly, (void *)size) == 0);
    pthread_join(thread, NULL);
}

static void resize_after_free(size_t size)
{
    opaque_pointer(realloc(freed_block(size), size));
}

/* The second free comes at every fill level of the bin, and around every upkeep. */
static void free_twice_after_others(size_t count)
{
    void *blocks[600];
    for (size_t i = 0; i <= count; i++)
        blocks[i] = malloc(2000);
    for (size_t i = 0; i <= count; i++)
        free(blocks[i]);
    free(opaque_pointer(blocks[count]));
}

static void free_twice_with_the_mark_overwritten(size_t size)
{
    void *keeps_the_span = malloc(size);
    free(memset(freed_block(size), 0, size));
    malloc_trim(0);
    free(keeps_the_span);
}

static void free_the_middle(size_t size)
{
    free(opaque_pointer((char *)malloc(size + 32) + 16));
    malloc_trim(0);
}

START_TEST(a_double_free_aborts)
{
    expect_abort_at_every_size(free_twice, "libaligned: double free");
    expect_abort_at_every_size(free_twice_with_another_between, "libaligned: double free");
    expect_abort_at_every_size(free_in_two_threads, "libaligned: double free");
    expect_abort_at_every_size(resize_after_free, "libaligned: double free");
    expect_abort(free_twice_with_the_mark_overwritten, 100, "libaligned: double free");
    for (size_t count = 0; count < 600; count++)
        expect_abort(free_twice_after_others, count, "libaligned: double free");
}

/* Unwritten bytes hold the marks of earlier blocks, and realloc carries them about. */
START_TEST(stale_marks_are_no_double_free)
{
    char *blocks[16] = {NULL};
    uint64_t random = 1;
    for (size_t step = 0; step < 100000; step++) {
        char **block = &blocks[random_below(&random, COUNT_OF(blocks))];
        size_t size = (size_t)16 << random_below(&random, 16);
        if (step % 4 == 0)
            free(*block);
        *block =
            ALIGNED(realloc(step % 4 == 0 ? NULL : *block, size + random_below(&random, size)), 64);
        if (step % 64 == 0)
            use_in_a_short_thread(size);
    }
}

START_TEST(freeing_the_middle_of_a_block_aborts)
{
    expect_abort_at_every_size(free_the_middle, "not the start of a block");
}

START_TEST(freed_blocks_hold_no_pointers)
{
    uintptr_t *blocks[2000];
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        blocks[i] = calloc(8, sizeof(uintptr_t));
    for (size_t i = 0; i < COUNT_OF(blocks); i += 2)
        free(opaque_pointer(blocks[i]));
    for (size_t i = 0; i < COUNT_OF(blocks); i += 2) {
        for (size_t word = 0; word < 8; word++) {
            for (size_t other = 0; other < COUNT_OF(blocks); other++)
                EXPECT(blocks[i][word] != (uintptr_t)blocks[other]);
        }
    }
}

START_TEST(a_write_after_free_does_not_steer_the_heap)
{
    static char target[64];
    uintptr_t *block = freed_block(64);
    for (size_t word = 0; word < 64 / sizeof *block; word++)
        block[word] = (uintptr_t)target;
    for (size_t i = 0; i < 5000; i++)
        EXPECT(ALIGNED(malloc(64), 64) != target);
}

SUITE(misuse, a_double_free_aborts, stale_marks_are_no_double_free,
      freeing_the_middle_of_a_block_aborts, freed_blocks_hold_no_pointers,
      a_write_after_free_does_not_steer_the_heap)
