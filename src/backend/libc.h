/* The malloc family as libc, or another library, defines it, whoever else has those names. */
#pragma once

#include "backend/backend.h"
#include "base/standard.h"

/* A function that the library lacks is NULL. */
struct allocator {
    void *(*allocate)(size_t size);
    void (*release)(void *block);
    void *(*allocate_zeroed)(size_t count, size_t size);
    void *(*resize)(void *block, size_t size);
    void *(*allocate_aligned)(size_t align, size_t size);
    size_t (*usable_size)(void *block);
    int (*store_aligned)(void **result, size_t align, size_t size);
    void *(*aligned_alloc)(size_t align, size_t size);
    int (*trim)(size_t pad);
    int (*tune)(int parameter, int value);
    struct heap_meters (*meters)(void);
    struct narrow_heap_meters (*narrow_meters)(void);
    void (*print_meters)(void);
    int (*print_xml)(int options, FILE *file);
};

struct allocator allocator_in(const struct object *library);

/* The first call must come before libc's names are redirected. */
const struct allocator *libc_allocator(void);

struct backend_usage libc_usage(void);
