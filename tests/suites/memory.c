/* Resident memory: what is used, kept and given back. Runs under ALIGNED_MIN_ALIGN=64. */
#include "base/standard.h"
#include "support/suite.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

static void *blocks[1 << 20];

static void *written(size_t size)
{
    return memset(ALIGNED(malloc(size), 64), 1, size);
}

/* Fills `blocks`, then frees them in random order. */
static void use_and_free(size_t total, size_t size)
{
    size_t count = total / size;
    uint64_t random = size;
    for (size_t i = 0; i < count; i++)
        blocks[i] = written(size);
    while (count > 0) {
        size_t victim = random_below(&random, count);
        free(blocks[victim]);
        blocks[victim] = blocks[--count];
    }
}

static size_t baseline(void)
{
    memset(blocks, 0, sizeof blocks);
    return probe_resident();
}

START_TEST(big_blocks_between_kept_small_ones_do_not_pile_up)
{
    size_t before = baseline();
    for (size_t round = 0; round < 40; round++) {
        void *pair[] = {written(16 * MIB), written(16 * MIB)};
        blocks[round] = written(25);
        free(pair[0]);
        free(pair[1]);
    }
    EXPECT_BELOW(probe_peak_resident(), before + 36 * MIB);
}

START_TEST(buffers_between_kept_small_blocks_do_not_pile_up)
{
    size_t before = baseline();
    uint64_t random = 1;
    for (size_t round = 0; round < 5000; round++) {
        size_t slot = random_below(&random, 16);
        free(blocks[slot]);
        blocks[slot] = written(1 + random_below(&random, 512 * KIB));
        written(100);
    }
    EXPECT_BELOW(probe_peak_resident(), before + 24 * MIB);
}

START_TEST(small_blocks_have_no_header)
{
    size_t before = baseline();
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        blocks[i] = written(64);
    EXPECT_BELOW(probe_resident(), before + 67 * MIB);
}

START_TEST(calloc_is_lazy)
{
    size_t before = baseline();
    const size_t sizes[] = {GIB, 100 * MIB, 20 * MIB, 2 * MIB};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        *(char *)ALIGNED(calloc(1, sizes[i]), 64) = 1;
    for (size_t i = 0; i < 200; i++)
        *(char *)ALIGNED(calloc(1, 200 * KIB), 64) = 1;
    EXPECT_BELOW(probe_resident(), before + 12 * MIB);
}

START_TEST(a_growing_block_rarely_moves)
{
    size_t moves = 0;
    void *block = NULL;
    for (size_t size = 4 * KIB; size <= 64 * MIB; size += 4 * KIB) {
        uintptr_t earlier = (uintptr_t)block;
        block = ALIGNED(realloc(block, size), 64);
        moves += (uintptr_t)block != earlier;
    }
    EXPECT_BELOW(moves, 30);
    free(block);
}

START_TEST(a_shrinking_block_gives_up_its_tail)
{
    size_t before = baseline();
    for (size_t i = 0; i < 20; i++)
        blocks[i] = realloc(written(i < 2 ? 150 * MIB : 20 * MIB), MIB);
    malloc_trim(0);
    EXPECT_BELOW(probe_resident(), before + 30 * MIB);
}

START_TEST(buffers_that_grow_one_after_another_do_not_pile_up)
{
    size_t before = baseline();
    for (size_t round = 0; round < 30; round++) {
        char *buffer = NULL;
        for (size_t size = 3 * KIB; size <= 24 * MIB; size *= 2)
            buffer = memset(ALIGNED(realloc(buffer, size), 64), 1, size);
        free(buffer);
    }
    EXPECT_BELOW(probe_peak_resident(), before + 42 * MIB);
}

START_TEST(the_tails_of_shrunk_buffers_do_not_pile_up)
{
    size_t before = baseline();
    for (size_t round = 0; round < 4; round++) {
        for (size_t i = 0; i < 12; i++)
            blocks[i] = realloc(written(20 * MIB), MIB);
        for (size_t i = 0; i < 12; i++)
            free(blocks[i]);
    }
    EXPECT_BELOW(probe_peak_resident(), before + 50 * MIB);
}

START_TEST(so_does_a_giant_that_shrinks_by_less_than_half)
{
    size_t before = baseline();
    char *block = realloc(written(400 * MIB), 210 * MIB);
    EXPECT(block[210 * MIB - 1] == 1);
    EXPECT_BELOW(probe_resident(), before + 245 * MIB);
}

START_TEST(calloc_zeroes_the_tail_that_a_shrunk_block_left)
{
    char *block = realloc(realloc(written(100), 2 * MIB), 6 * MIB);
    memset(block, 1, malloc_usable_size(block));
    free(realloc(block, 3 * MIB - (uintptr_t)block % (64 * KIB)));
    for (size_t i = 0; i < 400; i++)
        EXPECT(is_all_zero(calloc(1, 28000), 28000));
}

START_TEST(equal_arrays_start_in_different_cache_sets)
{
    const size_t sizes[] = {16 * KIB, 64 * KIB, 256 * KIB, 65537 * sizeof(float), MIB};
    for (size_t size = 0; size < COUNT_OF(sizes); size++) {
        size_t in_set[64] = {0};
        size_t on_page[16] = {0};
        for (size_t i = 0; i < 256; i++) {
            uintptr_t start = (uintptr_t)ALIGNED(malloc(sizes[size]), 64);
            in_set[start / 64 % COUNT_OF(in_set)]++;
            on_page[start / 4096 % COUNT_OF(on_page)]++;
        }
        for (size_t set = 0; set < COUNT_OF(in_set); set++)
            EXPECT(in_set[set] <= 8 && on_page[set % COUNT_OF(on_page)] <= 64);
    }
}

START_TEST(memory_freed_in_one_class_serves_others)
{
    const size_t sizes[] = {64, 1000, 320, 5000, 40000, 3 * MIB, 192, 200000};
    size_t before = baseline();
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        use_and_free(64 * MIB, sizes[i]);
    /* With no reuse it would be 512 MiB. */
    EXPECT_BELOW(probe_peak_resident(), before + 100 * MIB);
}

START_TEST(blocks_just_over_a_round_size_waste_a_tenth_at_most)
{
    for (size_t size = 4 * KIB + 64; size < 2 * MIB; size = 2 * size - 64) {
        malloc_trim(0);
        size_t before = baseline();
        size_t count = 64 * MIB / size;
        for (size_t i = 0; i < count; i++)
            blocks[i] = written(size);
        /* The rest is for records, and for what is still unused of the newest huge page. */
        EXPECT_BELOW(probe_resident(), before + count * size / 10 * 11 + 4 * MIB);
        while (count > 0)
            free(blocks[--count]);
    }
}

START_TEST(the_pages_between_survivors_go_back_as_the_heap_grows)
{
    size_t before = baseline();
    size_t count = 160 * MIB / 640;
    for (size_t i = 0; i < count; i++)
        blocks[i] = written(640);
    for (size_t i = 0; i < count; i++) {
        if (i % 100 != 0)
            free(blocks[i]);
    }
    for (size_t i = 0; i < 140; i++)
        written(MIB);
    EXPECT_BELOW(probe_peak_resident(), before + 160 * MIB / 10 * 11 + 16 * MIB +
                                            count / 100 * ((size_t)getpagesize() - 4 * KIB));
}

START_TEST(zeroed_blocks_that_get_filled_reuse_pages)
{
    uint64_t random = 1;
    size_t pages = 0;
    size_t faults = probe_page_faults();
    for (size_t round = 0; round < 600; round++) {
        size_t size = 1 + random_below(&random, round % 10 ? 400 * KIB : 6 * MIB);
        size_t slot = random_below(&random, 8);
        free(blocks[slot]);
        blocks[slot] = memset(ALIGNED(calloc(1, size), 64), 1, size);
        pages += size / (size_t)getpagesize();
    }
    EXPECT_BELOW(probe_page_faults() - faults, pages / 4);
}

START_TEST(medium_blocks_of_many_sizes_reuse_pages)
{
    enum { LIVE = 4000, REPLACED = 60000, MEAN_SIZE = 45000 };
    uint64_t random = 1;
    size_t faults = probe_page_faults();
    for (size_t round = 0; round < LIVE + REPLACED; round++) {
        size_t slot = round < LIVE ? round : random_below(&random, LIVE);
        free(blocks[slot]);
        blocks[slot] = written(MEAN_SIZE / 3 * 2 + random_below(&random, MEAN_SIZE / 3 * 2));
    }
    size_t live_pages = (size_t)LIVE * MEAN_SIZE / (size_t)getpagesize();
    EXPECT_BELOW(probe_page_faults() - faults, live_pages / 3 * 4);
}

START_TEST(a_sparse_table_stays_sparse_after_filled_buffers)
{
    size_t before = baseline();
    for (size_t round = 0; round < 4; round++)
        free(written(8 * MIB));
    for (size_t round = 0; round < 4; round++) {
        char *table = ALIGNED(calloc(1, 256 * MIB), 64);
        for (size_t offset = 0; offset < 256 * MIB; offset += MIB)
            table[offset] = 1;
        free(table);
    }
    EXPECT_BELOW(probe_peak_resident(), before + 16 * MIB + 256 * (size_t)getpagesize());
}

START_TEST(buffers_that_grew_earn_no_huge_pages_for_a_sparse_one)
{
    size_t before = baseline();
    char *buffer = NULL;
    for (size_t round = 0; round < 30; round++) {
        free(buffer);
        buffer = written(MIB);
        for (size_t size = 2 * MIB; size <= 8 * MIB; size *= 2)
            buffer = memset(realloc(buffer, size), 1, size);
    }
    char *tables[] = {ALIGNED(realloc(buffer, 200 * MIB), 64), ALIGNED(malloc(200 * MIB), 64)};
    for (size_t offset = 0; offset < 200 * MIB; offset += 2 * MIB)
        tables[0][offset] = tables[1][offset] = 1;
    EXPECT_BELOW(probe_resident(), before + 30 * MIB + 200 * (size_t)getpagesize());
}

START_TEST(sparse_buffers_stay_sparse_when_realloc_moves_them)
{
    size_t before = baseline();
    size_t count = 0;
    for (size_t size = 150 * KIB; size < 40 * MIB; size *= 3) {
        size_t first = count;
        while (count < first + 20)
            *(char *)(blocks[count++] = ALIGNED(malloc(size), 64)) = 7;
        for (size_t i = first; i < count; i++)
            EXPECT(*(char *)(blocks[i] = ALIGNED(realloc(blocks[i], 2 * size), 64)) == 7);
    }
    EXPECT_BELOW(probe_peak_resident(), before + 4 * MIB + 4 * count * (size_t)getpagesize());
}

START_TEST(calloc_does_not_fill_what_earlier_blocks_left_untouched)
{
    for (size_t round = 0; round < 4; round++)
        free(memset(calloc(1, 3 * MIB), 1, 3 * MIB));
    for (size_t size = 400 * KIB; size < 50 * MIB; size *= 2) {
        for (size_t round = 0; round < 3; round++) {
            for (size_t i = 0; i < 9; i++)
                *(char *)(blocks[i] = malloc(size)) = 1;
            for (size_t i = 0; i < 9; i++)
                free(blocks[i]);
        }
        size_t before = probe_resident();
        for (size_t i = 0; i < 9; i++)
            EXPECT(*(char *)(blocks[i] = calloc(1, size)) == 0);
        EXPECT_BELOW(probe_resident(), before + MIB + 18 * (size_t)getpagesize());
        for (size_t i = 0; i < 9; i++)
            free(blocks[i]);
    }
}

#ifdef __GLIBC__
START_TEST(memory_that_was_faulted_in_ahead_serves_any_size)
{
    enum { TRIM_THRESHOLD = -1 };
    baseline();
    EXPECT(mallopt(TRIM_THRESHOLD, -1) == 1);
    free(written(64 * MIB));
    size_t faults = probe_page_faults();
    for (size_t size = 40 * KIB; size <= 16 * MIB; size *= 4)
        use_and_free(32 * MIB, size);
    EXPECT_BELOW(probe_page_faults() - faults, 50);
}
#endif

static size_t mapping_count(void)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    EXPECT(maps);
    size_t lines = 0;
    for (int letter = 0; (letter = getc(maps)) != EOF;)
        lines += letter == '\n';
    fclose(maps);
    return lines;
}

/* With the advice, the kernel would fill the holes in again. */
START_TEST(purged_holes_take_no_mappings_and_keep_no_advice)
{
    enum { COUNT = 20000 };
    for (size_t round = 0; round < 2; round++) {
        size_t before = mapping_count();
        for (size_t i = 0; i < COUNT; i++)
            blocks[i] = written(i % 1000 == 0 ? 5 * MIB : 4 * KIB);
        /* If the process may lock so much, the purges of the second round fail. */
        if (round == 1)
            mlockall(MCL_CURRENT);
        for (size_t i = 0; i < COUNT; i += 2)
            free(blocks[i]);
        malloc_trim(0);
        EXPECT_BELOW(mapping_count(), before + 200);
        for (size_t i = 0; i < COUNT; i += 500)
            EXPECT(!probe_is_advised((char *)blocks[i] + (i % 1000 == 0 ? 3 * MIB : 0)));
    }
}

START_TEST(a_teardown_in_random_order_leaves_few_pages_in_the_cache)
{
    size_t before = baseline();
    uint64_t random = 1;
    size_t count = 40000;
    for (size_t i = 0; i < count; i++)
        blocks[i] = written(1 + random_below(&random, KIB));
    while (count > 0) {
        size_t victim = random_below(&random, count);
        free(blocks[victim]);
        blocks[victim] = blocks[--count];
    }
    EXPECT_BELOW(probe_resident(), before + 9 * MIB);
}

START_TEST(trim_gives_everything_back_at_once)
{
    size_t before = baseline();
    use_and_free(60 * MIB, 500);
    use_and_free(60 * MIB, 70000);
    use_and_free(100 * MIB, 5 * MIB);
    ck_assert_int_eq(malloc_trim(0), 1);
    EXPECT_BELOW(probe_resident(), before + 3 * MIB);
}

/* Polls instead of timing: the claim is only that light use, with no other thread, is enough. */
START_TEST(what_is_kept_decays_under_light_use)
{
    size_t before = baseline();
    use_and_free(60 * MIB, 500);
    use_and_free(100 * MIB, 5 * MIB);
    for (size_t poll = 0; poll < 3000 && probe_resident() >= before + 3 * MIB; poll++) {
        for (size_t i = 0; i < 100; i++)
            free(written(64));
        usleep(10000);
    }
    EXPECT_BELOW(probe_resident(), before + 3 * MIB);
    ck_assert_uint_eq(probe_proc_size("/proc/self/status", "Threads:") / KIB, 1);
}

static pthread_barrier_t barrier;
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;

static void *fill_cache_and_wait(void *unused)
{
    pthread_mutex_lock(&turn);
    for (size_t size = 64; size <= 256 * KIB; size += size / 4) {
        for (size_t round = 0; round < 3; round++)
            use_and_free(min_size(MIB, 500 * size), size);
    }
    pthread_mutex_unlock(&turn);
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    return unused;
}

START_TEST(the_caches_of_64_threads_are_bounded)
{
    pthread_t threads[64];
    size_t before = baseline();
    pthread_barrier_init(&barrier, NULL, COUNT_OF(threads) + 1);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        EXPECT(pthread_create(&threads[i], NULL, fill_cache_and_wait, NULL) == 0);
    pthread_barrier_wait(&barrier);
    size_t per_thread = probe_can_reclaim_from_sleepers() ? MIB : 5 * MIB;
    EXPECT_BELOW(probe_resident(), before + 32 * MIB + COUNT_OF(threads) * per_thread);
    pthread_barrier_wait(&barrier);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    malloc_trim(0);
    EXPECT_BELOW(probe_resident(), before + 8 * MIB);
}

static sem_t finished;

static void *work_a_little_and_wait(void *seed)
{
    uint64_t random = (uintptr_t)seed;
    void *own[12];
    for (size_t request = 0; request < 30; request++) {
        for (size_t i = 0; i < COUNT_OF(own); i++)
            own[i] = written(1 + random_below(&random, (size_t)50 << random_below(&random, 10)));
        for (size_t i = 0; i < COUNT_OF(own); i++)
            free(own[i]);
    }
    sem_post(&finished);
    pause();
    return NULL;
}

START_TEST(threads_that_did_a_little_hold_little)
{
    enum { THREADS = 400 };
    size_t before = baseline();
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 256 * KIB);
    sem_init(&finished, 0, 0);
    for (size_t i = 0; i < THREADS; i++) {
        EXPECT(pthread_create(&(pthread_t){0}, &attributes, work_a_little_and_wait, (void *)i) ==
               0);
        sem_wait(&finished);
    }
    size_t stack = 3 * (size_t)getpagesize();
    size_t cache = probe_can_reclaim_from_sleepers() ? 32 * KIB : 272 * KIB;
    /* jemalloc has records of its own for each thread that has called it. */
    size_t backend = probe_jemalloc_in_use() > 0 ? 8 * MIB : 0;
    EXPECT_BELOW(probe_peak_resident(), before + 16 * MIB + backend + THREADS * (stack + cache));
}

static void *free_and_allocate(void *neighbour)
{
    free(neighbour);
    void *own = malloc(1);
    free(malloc(1));
    return own;
}

/* Each thread takes over the cache of the one before. */
START_TEST(a_new_thread_does_not_reuse_the_block_that_it_was_handed)
{
    for (size_t i = 0; i < 4; i++) {
        pthread_t thread;
        void *handed = malloc(1);
        void *own = NULL;
        EXPECT(pthread_create(&thread, NULL, free_and_allocate, handed) == 0);
        EXPECT(pthread_join(thread, &own) == 0 && own != handed);
    }
}

SUITE(memory, sparse_buffers_stay_sparse_when_realloc_moves_them,
      calloc_does_not_fill_what_earlier_blocks_left_untouched,
#ifdef __GLIBC__
      memory_that_was_faulted_in_ahead_serves_any_size,
#endif
      purged_holes_take_no_mappings_and_keep_no_advice, threads_that_did_a_little_hold_little,
      a_new_thread_does_not_reuse_the_block_that_it_was_handed,
      big_blocks_between_kept_small_ones_do_not_pile_up,
      buffers_between_kept_small_blocks_do_not_pile_up, small_blocks_have_no_header, calloc_is_lazy,
      a_growing_block_rarely_moves, a_shrinking_block_gives_up_its_tail,
      buffers_that_grow_one_after_another_do_not_pile_up,
      the_tails_of_shrunk_buffers_do_not_pile_up, so_does_a_giant_that_shrinks_by_less_than_half,
      calloc_zeroes_the_tail_that_a_shrunk_block_left, equal_arrays_start_in_different_cache_sets,
      memory_freed_in_one_class_serves_others, blocks_just_over_a_round_size_waste_a_tenth_at_most,
      the_pages_between_survivors_go_back_as_the_heap_grows,
      zeroed_blocks_that_get_filled_reuse_pages, medium_blocks_of_many_sizes_reuse_pages,
      a_sparse_table_stays_sparse_after_filled_buffers,
      buffers_that_grew_earn_no_huge_pages_for_a_sparse_one,
      a_teardown_in_random_order_leaves_few_pages_in_the_cache, trim_gives_everything_back_at_once,
      what_is_kept_decays_under_light_use, the_caches_of_64_threads_are_bounded)
