/* Stand-ins for libc's own allocator, which code can reach from an RTLD_DEEPBIND plug-in, by dlsym
 * on libc's handle, or as __libc_malloc. They call our allocator, so that the process has one heap.
 * They call libc's if the caller is the backend, or if libaligned is not the process's malloc. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

void *as_libc_malloc(size_t size);
void as_libc_free(void *block);
void *as_libc_calloc(size_t count, size_t size);
void *as_libc_realloc(void *block, size_t size);
void *as_libc_memalign(size_t align, size_t size);
void *as_libc_valloc(size_t size);
void *as_libc_pvalloc(size_t size);
int as_libc_mallopt(int parameter, int value);

/* Points the entries of libc's symbol table at these. False if the system refuses. */
bool libc_names_redirect(void);
