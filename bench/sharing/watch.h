/* Counts what the library's threads share. The library is compiled with -fsanitize=thread, which
 * reports every write and atomic operation to us instead of to ThreadSanitizer. */
#pragma once

#include <stdint.h>

struct sharing {
    uint64_t locks;
    uint64_t shared_locks;  /* on a shared cache line */
    uint64_t shared_writes; /* to such a line, in the library's own records; locks included */
};

/* Within a round, all threads count as running at once. A cache line is shared if two threads have
 * written to it in this round or the one before. */
void watch_next_round(void);

/* What this thread has done so far. */
struct sharing watch_read(void);
