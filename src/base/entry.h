/* The entry points through which a program allocates. */
#pragma once

enum entry {
    ENTRY_MALLOC,
    ENTRY_CALLOC,
    ENTRY_REALLOC,
    ENTRY_POSIX_MEMALIGN,
    ENTRY_MEMALIGN,
    ENTRY_ALIGNED_ALLOC,
    ENTRY_ALIGNED_CALLOC,
    ENTRY_ALIGNED_REALLOC,
    ENTRY_COUNT,
};
