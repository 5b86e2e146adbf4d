/* What the sampling heap profiler shares with the tool that reads it from outside. The library only
 * fills these records. The tool does all naming and encoding.
 *
 * Raise the version for any change here or in stack/call_stack.h. Version 1 lacks only `recent`. */
#pragma once

#include "base/bits.h"
#include "stack/call_stack.h"

#define PROFILE_VERSION 2

/* ---- The table ---- */

/* Each is a sum over samples, scaled up by the inverse of each one's probability. */
enum profile_value { VALUE_OBJECTS, VALUE_BYTES, VALUE_PADDING, PROFILE_VALUES };
/* Object counts are fixed-point with this scale, since a sample may stand for 1.3 objects. */
#define PROFILE_OBJECT_PARTS (1 << 20)

/* The blocks of one call stack that have one alignment, and about one size. */
struct profile_site {
    _Alignas(8) uint32_t stack; /* its offset in `stacks` */
    uint32_t next;              /* the next site with the same stack, or 0 */
    uint16_t size_step;
    uint16_t align_log;
    /* If this equals the table's `peaks`, the site has changed since the latest peak, and `at_peak`
     * holds what `live` was then. Otherwise `live` still does. So a new peak copies nothing. */
    uint32_t saved_peak;
    uint64_t allocated[PROFILE_VALUES];
    uint64_t live[PROFILE_VALUES];
    uint64_t at_peak[PROFILE_VALUES];
};

/* A loaded executable or library. A later module may reuse the addresses of an unloaded one. */
struct profile_module {
    uint64_t start;
    uint64_t end;
    uint64_t base;
    uint64_t fingerprint;
    uint64_t first_stack; /* no stack before this offset has a frame in it */
    char path[472];       /* as it was loaded; empty for the program */
};

/* Site 0 has no stack. It takes the samples for which there is no room for a site or a stack. */
struct profile_table {
    uint32_t version;
    uint32_t pointer_size;
    uint32_t pid;
    uint32_t peaks;
    uint64_t interval;
    uint64_t samples;
    uint64_t live_bytes;
    uint64_t peak_bytes;
    uint64_t dropped_bytes; /* allocated while there was no room to remember another live sample */
    /* How much of each array is in use. A count may exceed its array's size, so readers must clamp
     * it. */
    uint32_t module_count;
    uint32_t site_count;
    uint64_t stacks_size;
    char program[1024]; /* only in a table that outlives its process */

    struct profile_module modules[1024];
    struct profile_site sites[1 << 16];
    char stacks[8 * MIB];
    /* For a process that samples from its start: the part of each site's `live` that was allocated
     * since the tool took its lease. */
    uint64_t recent[1 << 16][PROFILE_VALUES];
};

/* A file is known by its first bytes, which hold its layout and usually its build id. */
#define PROFILE_FINGERPRINT_SIZE 1024

static inline uint64_t profile_fingerprint(const char *first_bytes)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < PROFILE_FINGERPRINT_SIZE; i++)
        hash = hash * 1099511628211U + (unsigned char)first_bytes[i];
    return hash;
}

/* ---- Switching it on from outside ---- */

#define PROFILE_LEASE_MS UINT64_C(2000)

enum profile_state { PROFILE_OFF, PROFILE_ON_LEASE, PROFILE_ALWAYS, PROFILE_OUT_OF_MEMORY };

/* The tool turns sampling on with a lease, which expires unless renewed. So sampling ends soon
 * after the tool does, even if the tool is killed. To make the library notice a change, the tool
 * sets `has_request` and zeroes the gates, which sends the next allocation to the slow path. */
struct profile_control {
    uint32_t version;
    uint32_t state;
    const struct profile_table *table;
    void *gates;
    size_t gates_size;
    uint64_t lease_taken; /* the `lease` that the table's counts began with */

    /* The tool writes these. */
    uint64_t lease;     /* any new number begins the counts anew */
    uint64_t lease_end; /* in milliseconds of CLOCK_REALTIME, which all namespaces share */
    uint32_t has_request;
};

/* ---- Tables that outlive their processes ---- */

/* For --output, the launcher sets this variable to the /proc path of a file that it holds open.
 * Programs also inherit the descriptor, because another user cannot open the path. The file is
 * divided into slots. Slot 0 starts with a uint32_t that counts the slots taken. The process that
 * uses slot N holds a lock on byte N. */
#define PROFILE_FILE_VARIABLE "ALIGNED_PROFILE_FILE"
#define PROFILE_SLOT_SIZE (16 * MIB)
#define PROFILE_SLOTS (sizeof(long) == 8 ? 16384U : 127U)
_Static_assert(sizeof(struct profile_table) <= PROFILE_SLOT_SIZE, "a table fits its slot");
