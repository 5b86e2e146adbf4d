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

static pthread_barrier_t barrier;

static void *free_and_wait(void *block)
{
    free(block);
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    return NULL;
}

/* The block is in the other thread's cache, so this thread must not hand it out as well. */
static void free_in_two_live_threads(size_t size)
{
    void *block = malloc(size);
    pthread_t thread;
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_create(&thread, NULL, free_and_wait, block);
    pthread_barrier_wait(&barrier);
    free(block);
    for (size_t i = 0; i < 10; i++) {
        free(malloc(size));
        if (malloc(size) == block)
            return;
    }
    pthread_barrier_wait(&barrier);
    pthread_join(thread, NULL);
    malloc_trim(0);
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

START_TEST(a_double_free_aborts)
{
    expect_abort_at_every_size(free_twice, "libaligned: double free");
    expect_abort_at_every_size(free_twice_with_another_between, "libaligned: double free");
    expect_abort_at_every_size(free_in_two_threads, "libaligned: double free");
    expect_abort_at_every_size(free_in_two_live_threads, "libaligned: double free");
    expect_abort_at_every_size(resize_after_free, "libaligned: double free");
    expect_abort(free_twice_with_the_mark_overwritten, 100, "libaligned: double free");
    for (size_t count = 0; count < 600; count++)
        expect_abort(free_twice_after_others, count, "libaligned: double free");
}

/* A later block's unwritten bytes hold old marks, and realloc can carry one back to its address. */
START_TEST(a_stale_mark_is_no_double_free)
{
    static char stale[20 * KIB];
    for (size_t size = 20; size <= sizeof stale; size *= 4) {
        void *block = freed_block(size);
        memcpy(stale, block, size);
        free(malloc(size));
        for (size_t tries = 0; malloc(size) != block; tries++)
            EXPECT(tries < 1000);
        memcpy(block, stale, size);
        EXPECT(realloc(block, size) == block);
        free(opaque_pointer(block));
    }
    malloc_trim(0);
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

SUITE(misuse, a_double_free_aborts, a_stale_mark_is_no_double_free, freed_blocks_hold_no_pointers,
      a_write_after_free_does_not_steer_the_heap)
