/* The functions of libc that we call while serving an allocation.
 *
 * Another preload, such as faketime, may replace them by versions that allocate. glibc's malloc
 * never meets those, because it calls libc's own. Start-up points these at libc's own too. */
#pragma once

#include "base/compiler.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define FOR_EACH_LIBC_CALL(X)                                                                      \
    X(mmap)                                                                                        \
    X(munmap)                                                                                      \
    X(mremap)                                                                                      \
    X(mprotect)                                                                                    \
    X(madvise)                                                                                     \
    X(munlock)                                                                                     \
    X(clock_gettime)                                                                               \
    X(syscall)                                                                                     \
    X(open)                                                                                        \
    X(read)                                                                                        \
    X(close)                                                                                       \
    X(getpagesize)                                                                                 \
    X(pthread_mutex_trylock)                                                                       \
    X(pthread_mutex_unlock)

struct libc_calls {
#define DECLARE_CALL(name) __typeof__(name) *name; // NOLINT(bugprone-macro-parentheses)
    FOR_EACH_LIBC_CALL(DECLARE_CALL)
#undef DECLARE_CALL
};

extern HIDDEN struct libc_calls libc_calls;
