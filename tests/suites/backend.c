/* Memory comes from the backend that ALIGNED_BACKEND names, by that backend's own statistics. */
#include "base/standard.h"
#include "support/suite.h"

#define TOTAL (200 * MIB)

static void expect_from_backend(void *(*allocate)(size_t size), size_t size)
{
    size_t glibc = probe_glibc_in_use();
    size_t jemalloc = probe_jemalloc_in_use();
    for (size_t taken = 0; taken < TOTAL; taken += size)
        ALIGNED(allocate(size), 16);
    glibc = max_size(probe_glibc_in_use(), glibc) - glibc;
    jemalloc = max_size(probe_jemalloc_in_use(), jemalloc) - jemalloc;
    const char *name = getenv("ALIGNED_BACKEND");
    bool on_jemalloc = name && strcmp(name, "jemalloc") == 0;
    ck_assert_uint_gt(on_jemalloc ? jemalloc : glibc, TOTAL - 4 * MIB);
    EXPECT_BELOW(on_jemalloc ? glibc : jemalloc, MIB);
}

static void *aligned_block(size_t size)
{
    return memalign(256, size);
}

START_TEST(plain_blocks)
{
    expect_from_backend(malloc, 8000);
}

START_TEST(small_aligned_blocks)
{
    expect_from_backend(aligned_block, 8000);
}

START_TEST(large_aligned_blocks)
{
    expect_from_backend(aligned_block, 5 * MIB);
}

START_TEST(giant_aligned_blocks)
{
    expect_from_backend(aligned_block, TOTAL);
}

START_TEST(trim_gives_memory_back_to_the_backend)
{
    static void *blocks[20000];
    size_t before = probe_glibc_in_use() + probe_jemalloc_in_use();
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        blocks[i] = aligned_block(i % 100 == 0 ? MIB : 3000);
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        free(blocks[i]);
    malloc_trim(0);
    EXPECT_BELOW(probe_glibc_in_use() + probe_jemalloc_in_use(), before + MIB);
}

SUITE(backend, plain_blocks, small_aligned_blocks, large_aligned_blocks, giant_aligned_blocks,
      trim_gives_memory_back_to_the_backend)
