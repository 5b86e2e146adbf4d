/* Arenas that are mapped more than once. */
#include "aligned_malloc.h"
#include "support/arenas.h"

#include <sys/mman.h>
#include <unistd.h>

#define SIZE (256 * KIB)

START_TEST(blocks_pass_between_mappings_at_different_addresses)
{
    for (size_t skew = 0; skew <= 16; skew += 4) {
        int file = shared_file(SIZE);
        char *here = map_file(file, SIZE);
        char *there = map_file(file, SIZE);
        aligned_arena *made =
            aligned_arena_create(here + skew, SIZE - 2 * skew, ALIGNED_ARENA_SHARED);
        aligned_arena *joined = aligned_arena_attach(there + skew, SIZE - skew);
        EXPECT(made && joined && made != joined);
        char *block = ALIGNED(aligned_arena_malloc(made, 4096, 100), 4096);
        pattern_write(block, 100, 1);
        aligned_arena_destroy(made);
        size_t offset = (size_t)(block - here);
        EXPECT(munmap(here, SIZE) == 0);

        block = ALIGNED(aligned_arena_realloc(joined, there + offset, 64, 9000), 64);
        EXPECT(pattern_holds(block, 100, 1) && stats_of(joined).live_blocks == 1);
        aligned_free(block);
        EXPECT(stats_of(joined).live_blocks == 0);
        aligned_arena_destroy(joined);
    }
}
END_TEST

static void churn_and_leave_one(int file, unsigned id, size_t *left)
{
    char *memory = map_file(file, SIZE);
    aligned_arena *arena = aligned_arena_attach(memory, SIZE);
    char *block = NULL;
    for (int i = 0; i < 20000; i++) {
        aligned_arena_free(arena, block);
        block = ALIGNED(aligned_arena_malloc(arena, 64, 40), 64);
        pattern_write(block, 40, id);
    }
    *left = (size_t)(block - memory);
    _exit(EXIT_SUCCESS);
}

START_TEST(processes_allocate_at_once)
{
    int file = shared_file(SIZE);
    char *memory = map_file(file, SIZE);
    aligned_arena *arena = aligned_arena_create(memory, SIZE, ALIGNED_ARENA_SHARED);
    pid_t children[3];
    size_t *left = aligned_arena_calloc(arena, 16, COUNT_OF(children), sizeof *left);
    for (unsigned id = 0; id < COUNT_OF(children); id++) {
        children[id] = fork();
        if (children[id] == 0)
            churn_and_leave_one(file, id, &left[id]);
    }
    for (unsigned id = 0; id < COUNT_OF(children); id++) {
        expect_success(children[id]);
        EXPECT(pattern_holds(memory + left[id], 40, id));
        aligned_arena_free(arena, memory + left[id]);
    }
    EXPECT(stats_of(arena).live_blocks == 1 && aligned_arena_reset(arena) == 0);
    ALIGNED(aligned_arena_malloc(arena, 16, SIZE - 2 * KIB), 16);
}
END_TEST

START_TEST(each_handle_ends_on_its_own)
{
    char *memory = guarded_memory(SIZE);
    aligned_arena *made = aligned_arena_create(memory, SIZE, ALIGNED_ARENA_SHARED);
    aligned_arena *joined = aligned_arena_attach(memory, SIZE);
    EXPECT_ERROR(aligned_arena_add(made, guarded_memory(SIZE), SIZE), EINVAL);
    void *block = ALIGNED(aligned_arena_malloc(made, 16, 100), 16);
    aligned_arena_destroy(made);
    aligned_free(block);
    EXPECT(stats_of(joined).live_blocks == 0);
}
END_TEST

START_TEST(attach_refuses_what_is_not_a_whole_shared_arena)
{
    char *memory = guarded_memory(SIZE);
    EXPECT_FAILS(aligned_arena_attach(NULL, SIZE), EINVAL);
    EXPECT_FAILS(aligned_arena_attach(memory, SIZE), EINVAL);
    pattern_write(memory, SIZE, 1);
    EXPECT_FAILS(aligned_arena_attach(memory, SIZE), EINVAL);
    EXPECT(pattern_holds(memory, SIZE, 1));

    aligned_arena_destroy(aligned_arena_create(memory, SIZE - 1, ALIGNED_ARENA_SHARED));
    EXPECT_FAILS(aligned_arena_attach(memory, 100), EINVAL);
    EXPECT_FAILS(aligned_arena_attach(memory, SIZE / 2), EINVAL);
    EXPECT_FAILS(aligned_arena_attach(memory, SIZE - 2), EINVAL);
    EXPECT_FAILS(aligned_arena_attach(memory + 16, SIZE - 16), EINVAL);

    EXPECT(aligned_arena_create(memory, SIZE, 0));
    EXPECT_FAILS(aligned_arena_attach(memory, SIZE), EINVAL);
}
END_TEST

SUITE(shared, blocks_pass_between_mappings_at_different_addresses, processes_allocate_at_once,
      each_handle_ends_on_its_own, attach_refuses_what_is_not_a_whole_shared_arena)
