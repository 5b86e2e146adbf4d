/* The allocator underneath. It supplies the memory that the heap cuts up, and may serve plain
 * calls. */
#pragma once

#include "base/compiler.h"
#include "base/loaded/objects.h"

#include <stdbool.h>
#include <stddef.h>

/* In bytes, by the allocator's own account. */
struct backend_usage {
    size_t in_use;
    size_t held;
};

/* Callers ask for at least MALLOC_ALIGN bytes, so that every backend aligns to that, and set errno
 * themselves on failure. `release` and `resize` accept NULL, and `release` keeps errno. */
struct backend {
    void (*release)(void *block);
    /* These two are NULL only in the kernel backend. */
    void *(*allocate)(size_t size);
    void *(*allocate_zeroed)(size_t count, size_t size);

    /* Any of these may be NULL. */
    void *(*allocate_aligned)(size_t align, size_t size);
    /* Zeroed memory that stays whatever the program does with the allocator's own interface. */
    void *(*allocate_lasting)(size_t align, size_t size);
    void *(*resize)(void *block, size_t size);
    size_t (*usable_size)(void *block);
    /* Returns free memory to the kernel; non-zero if it did. */
    int (*trim)(size_t pad);
    struct backend_usage (*measure)(void);
    /* Initialises the allocator, which may call malloc. */
    void (*start)(bool serves_only_the_heap);

    /* The program brought it, so plain calls that match no rule stay with it. */
    bool serves_plain_calls;
    /* Its blocks are private anonymous memory, and its calloc leaves fresh pages untouched. */
    bool is_anonymous;
    /* While it serves only the heap, each big block is a mapping of its own. */
    bool maps_big_blocks;
    /* The heap must map its memory from the kernel, because there is no allocator, or because it
     * belongs to the host. */
    bool gives_no_regions;
    /* It is a heap profiler, which must see every block. */
    bool records_calls;
    const char *name;
    /* Where it has functions of its own that take blocks, if anywhere. */
    struct object library;
};

/* Chosen once, before the first block, and never changed. */
extern HIDDEN struct backend backend;

/* Non-zero while this thread is inside a backend that may call back. What it then asks of libc must
 * go to libc, and the heap must not ask it for memory again. */
extern HIDDEN THREAD_LOCAL unsigned backend_is_running;

/* A loader fills the table without calling malloc, or returns false if its allocator is absent. */
bool backend_load_libc(struct backend *table);
bool backend_load_jemalloc(struct backend *table);
bool backend_load_next(struct backend *table);
bool backend_load_kernel(struct backend *table);

/* Takes the named backend, or for "auto" the first that is present. */
void backend_select(const char *name);

/* For a dormant copy of the library: takes whatever serves malloc in this process. */
void backend_select_process(void);

/* A `release` for an allocator whose free may change errno. A process can have only one. */
void (*backend_keeping_errno(void (*release)(void *block)))(void *block);

/* 0 if the backend cannot say. tcmalloc cannot until its constructor has run. */
static inline size_t backend_size(void *block)
{
    return backend.usable_size ? backend.usable_size(block) : 0;
}
