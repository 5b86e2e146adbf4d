/* Ways for a test to observe its own process. They do not depend on Check. */
#pragma once

#include "base/bits.h"

/* A "Name: N kB" line of a file in /proc, in bytes. Does not allocate. */
size_t probe_proc_size(const char *path, const char *name);
size_t probe_resident(void);
size_t probe_peak_resident(void);

/* The file that provides a function to this process. */
const char *probe_provider(const char *function);
bool probe_is_injected(void);

/* Whether the library can take blocks from a sleeping thread's cache on this processor. */
bool probe_can_reclaim_from_sleepers(void);

size_t probe_page_faults(void);

/* Whether the page has the advice for transparent huge pages. */
bool probe_is_advised(const void *address);

/* Bytes in use according to each allocator's own statistics; 0 if it is not in the process. */
size_t probe_glibc_in_use(void);
size_t probe_jemalloc_in_use(void);

/* A pattern that depends on the seed and the offset. */
void pattern_write(void *block, size_t size, unsigned seed);
bool pattern_holds(const void *block, size_t size, unsigned seed);
bool is_all_zero(const void *block, size_t size);

/* From 0 to bound - 1. */
size_t random_below(uint64_t *state, size_t bound);

/* The value, but hidden from the compiler, which would warn of or fold a deliberate mistake. */
size_t opaque(size_t value);
void *opaque_pointer(void *pointer);
