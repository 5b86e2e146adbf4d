/* What the suites of arenas share. Each test is a process, so nothing here is ever given back. */
#pragma once

#include "aligned_arena.h"
#include "support/suite.h"

/* Private pages between two that cannot be touched. The memory ends where the second begins. */
char *guarded_memory(size_t size);
aligned_arena *fixed_arena(size_t size);

/* A file of zeros, and a shared mapping of it at a new address. */
int shared_file(size_t size);
char *map_file(int file, size_t size);

struct aligned_arena_stats stats_of(aligned_arena *arena);
bool lies_in(const void *block, size_t size, const void *memory, size_t memory_size);

/* Allocates blocks, and writes to them, until none fits. Returns how many did. */
size_t fill_arena(aligned_arena *arena, size_t align, size_t size);

/* The child must exit with status 0. */
void expect_success(pid_t child);

#define EXPECT_ERROR(call, error)                                                                  \
    do {                                                                                           \
        errno = 0;                                                                                 \
        EXPECT((call) == (error) && errno == (error));                                             \
    } while (0)
