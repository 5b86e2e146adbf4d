/* What the internal library stands on: the backend, the kernel and its store of records. The linker
 * sends their calls here, where they are counted and can be made to fail.
 *
 * SIMULATED_PAGE_SIZE in the environment makes the kernel act as if its pages were that big. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum resource {
    RESOURCE_BACKEND = 1,
    RESOURCE_MMAP = 2,
    RESOURCE_MADVISE = 4,
    RESOURCE_RECORD = 8,
    RESOURCE_ANY = 15,
};

/* Of the coming requests for these resources, fails `count` after the first `spared`. */
void world_plan_failures(unsigned resources, size_t spared, size_t count);
size_t world_failures_so_far(void);

/* The library's calls of mmap, munmap, mremap and madvise so far. */
size_t world_system_calls(void);

/* Ways in which a kernel can be odd. */
enum oddity {
    /* Before Linux 6.12, at the limit of committed memory: a call that maps over pages unmaps them,
     * and then fails. */
    FIXED_MAPPINGS_LEAVE_HOLES = 1,
    /* Even a mapping that commits no memory cannot fill such a hole. */
    HOLES_STAY = 2,
    /* As in older emulators, madvise succeeds and does nothing. */
    ADVICE_IS_IGNORED = 4,
};

/* Each time that one shows, it counts as a failure. */
void world_set_oddities(unsigned chosen);

/* From the first call on, the library's clock moves only by this. Make that call before it starts.
 */
void world_advance_clock(uint32_t milliseconds);

/* What has been taken and not given back, apart from what the heap keeps for good. */
size_t world_outstanding(enum resource resource);

/* The name of every wrapper starts with a prefix that the linker dictates. */
#define WRAPS(type, name, parameters)                                                              \
    type real_##name parameters __asm__("__real_" #name);                                          \
    type wrap_##name parameters __asm__("__wrap_" #name);                                          \
    type wrap_##name parameters

/* For the wrappers. */
bool world_refuses(enum resource resource);
void world_count(enum resource resource, ptrdiff_t change);

/* Call the first before memory is released, and the second, which returns `start`, on new memory.
 */
void world_give_up_addresses(const void *start, size_t size);
void *world_take_addresses(void *start, size_t size);
