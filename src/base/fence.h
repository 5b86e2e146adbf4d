/* A memory fence in every running thread of the process, so that their fast paths need none. */
#pragma once

#include <stdbool.h>

/* Whether the fence needs only system calls that glibc's malloc makes too. */
bool fence_is_harmless(void);

/* Only one thread may call this at a time. False if the kernel refused. errno may change. */
bool fence_all_threads(void);
