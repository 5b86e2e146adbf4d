/* The allocator underneath: it serves plain calls, and supplies the memory that the heap cuts up.
 */
#pragma once

#include "base/compiler.h"

#include <stdbool.h>
#include <stddef.h>

/* Callers ask for at least MALLOC_ALIGN bytes, so that every backend aligns to that, and set errno
 * themselves on failure. `release` and `resize` accept NULL, and `release` keeps errno. */
struct backend {
    void *(*allocate)(size_t size);
    void (*release)(void *block);
    void *(*allocate_zeroed)(size_t count, size_t size);
    void *(*allocate_aligned)(size_t align, size_t size);
    void *(*resize)(void *block, size_t size);
    size_t (*usable_size)(void *block);
    /* Returns free memory to the kernel; non-zero if it did. May be NULL. */
    int (*trim)(size_t pad);
    /* Initialises the allocator, which may call malloc. May be NULL. */
    void (*start)(void);
    /* Whether `resize` moves a big block by remapping its pages rather than by copying them. */
    bool remaps;
    const char *name;
};

/* Chosen once, before the first block, and never changed. */
extern HIDDEN struct backend backend;

/* A loader fills the table without calling malloc, or returns false if its allocator is absent. */
bool backend_load_libc(struct backend *table);
bool backend_load_jemalloc(struct backend *table);

/* Takes the named backend, or for "auto" the first that is present. */
void backend_select(const char *name);

/* For a dormant copy of the library: takes whatever serves malloc in this process. */
void backend_select_process(void);
