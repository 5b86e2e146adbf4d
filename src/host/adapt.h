/* Fits the library into the process that it has been loaded into. */
#pragma once

/* Where this copy stands among the definitions of malloc. */
enum position {
    IN_FRONT,
    BEHIND_WRAPPERS, /* which forward by __libc_malloc, and so to us */
    BEHIND_ANOTHER,  /* an allocator, another copy, or a wrapper that may or may not forward */
    BEHIND_LIBC,     /* as after dlopen */
};

enum position host_position(void);
