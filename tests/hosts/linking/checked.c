/* checked SOURCE MISTAKE: links the library, for a memory checker to watch. */
#include "../host.h"
#include "aligned_arena.h"
#include "aligned_malloc.h"

enum { SIZE = 1001 };

static aligned_arena *arena;

static char *allocate(const char *source)
{
    static char memory[MIB];
    void *block; /* not initialised, so that MemorySanitizer must see it written */
    if (strcmp(source, "malloc") == 0)
        return aligned_malloc(64, SIZE);
    if (strcmp(source, "calloc") == 0)
        return aligned_calloc(64, 1, SIZE);
    if (strcmp(source, "realloc") == 0)
        return aligned_realloc(aligned_malloc(64, SIZE - 100), 64, SIZE);
    if (strcmp(source, "macro") == 0)
        return posix_memalign(&block, 64, SIZE) == 0 && block ? block : NULL;
    if (strcmp(source, "added") == 0) {
        malloc_addblock(memory, sizeof memory);
        return aligned_malloc(64, SIZE);
    }
    arena = strcmp(source, "main") == 0 ? aligned_arena_main()
                                        : aligned_arena_create(memory, sizeof memory, 0);
    return aligned_arena_realloc(arena, aligned_arena_calloc(arena, 64, 1, 10), 64, SIZE);
}

/* The only pointer to a block of malloc's lies in mapped memory. */
static __attribute__((noinline)) void keep_through_an_arena(void)
{
    static aligned_arena *kept;
    static void **table;
    struct aligned_arena_stats stats;
    aligned_arena_destroy(aligned_arena_from(aligned_source_locked()));
    kept = aligned_arena_from(aligned_source_locked());
    /* The limit on locked memory may be too low. */
    if (!kept)
        return;
    table = require_aligned(aligned_arena_malloc(kept, 64, 10 * sizeof *table), 64);
    for (size_t i = 0; i < 10; i++)
        table[i] = malloc(100);
    REQUIRE(aligned_arena_get_stats(kept, &stats, sizeof stats) == 0 && stats.live_blocks == 1);
}

static void use_rightly(void)
{
    keep_through_an_arena();
    static const char *const sources[] = {"malloc", "calloc", "realloc", "macro",
                                          "main",   "fixed",  "added"};
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        aligned_free(memset(require_aligned(allocate(sources[i]), 64), 1, SIZE));
        aligned_arena_destroy(arena);
        arena = NULL;
    }
    free(strdup("plain"));
}

int main(int argc, char **argv)
{
    if (argc < 3) {
        use_rightly();
        return EXIT_SUCCESS;
    }
    char *volatile block = require_aligned(allocate(argv[1]), 64);
    if (strcmp(argv[2], "overflow") == 0)
        block[SIZE] = 1;
    if (strcmp(argv[2], "leak") != 0)
        aligned_free(block);
    if (strcmp(argv[2], "use-after-free") == 0)
        block[SIZE / 2] = 1;
    block = NULL;
    return EXIT_SUCCESS;
}
