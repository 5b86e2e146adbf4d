/* Asks the kernel for transparent huge pages. It is only a wish: the kernel may have none to give.
 * Nothing here allocates or changes errno. */
#pragma once

#include <stddef.h>

/* Call it at start-up, before any sandbox is in place. */
void huge_pages_prepare(void);

/* For whole pages of private anonymous memory that hold nothing yet. */
void huge_pages_advise(void *start, size_t size);

/* Stops the kernel from filling purged pages in again. It uses madvise. */
void huge_pages_withdraw(void *start, size_t size);
