/* Counts what the library's threads share. The library is compiled with -fsanitize=thread, which
 * reports every write and atomic operation to us instead of to ThreadSanitizer. */
#pragma once

#include <stdint.h>

struct sharing {
    uint64_t locks;
    uint64_t shared_locks;  /* on a cache line that another thread has also written */
    uint64_t shared_writes; /* to such a line, in the library's own records; locks included */
};

/* Forgets who has written what. No other thread may be running. */
void watch_forget(void);

/* What this thread has done so far. */
struct sharing watch_read(void);
