#include "support/arenas.h"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

char *guarded_memory(size_t size)
{
    size_t page = (size_t)getpagesize();
    size_t usable = round_up(size, page);
    char *start = mmap(NULL, usable + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    EXPECT(start != MAP_FAILED && mprotect(start + page, usable, PROT_READ | PROT_WRITE) == 0);
    return start + page + usable - size;
}

aligned_arena *fixed_arena(size_t size)
{
    aligned_arena *arena = aligned_arena_create(guarded_memory(size), size, 0);
    EXPECT(arena);
    return arena;
}

int shared_file(size_t size)
{
    int file = memfd_create("arena", 0);
    EXPECT(file >= 0 && ftruncate(file, (off_t)size) == 0);
    return file;
}

char *map_file(int file, size_t size)
{
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    EXPECT(memory != MAP_FAILED);
    return memory;
}

struct aligned_arena_stats stats_of(aligned_arena *arena)
{
    struct aligned_arena_stats stats;
    EXPECT(aligned_arena_get_stats(arena, &stats, sizeof stats) == 0);
    return stats;
}

bool lies_in(const void *block, size_t size, const void *memory, size_t memory_size)
{
    return size <= memory_size && (uintptr_t)block - (uintptr_t)memory <= memory_size - size;
}

size_t fill_arena(aligned_arena *arena, size_t align, size_t size)
{
    size_t count = 0;
    for (void *block; (block = aligned_arena_malloc(arena, align, size)); count++)
        memset(ALIGNED(block, align), 0xff, size);
    EXPECT(errno == ENOMEM);
    return count;
}

void expect_success(pid_t child)
{
    int status = -1;
    EXPECT(child > 0 && waitpid(child, &status, 0) == child);
    ck_assert_int_eq(status, 0);
}
