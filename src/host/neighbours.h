/* Who else in the process defines malloc. */
#pragma once

#include "base/loaded/objects.h"

/* Where this copy of libaligned comes in the symbol lookup order for malloc. */
enum position {
    IN_FRONT,
    BEHIND_WRAPPERS, /* which forward by __libc_malloc, and so to us */
    BEHIND_ANOTHER,  /* an allocator, another copy, or a wrapper that may or may not forward */
    BEHIND_LIBC,     /* as after dlopen */
};

enum position host_position(void);

/* This calls nothing: until a sanitizer has started, libc's functions may not work. */
bool host_has_sanitizer(void);

/* Whether a memory checker must see every block: a sanitizer, or a tool of valgrind's that replaces
 * malloc. */
bool host_has_checker(void);

/* The allocator that comes before this copy and forwards no calls to it. The result's `dynamic` is
 * NULL if there is none. */
struct object host_allocator_in_front(void);
