/* Keeps the heap usable in the child of a threaded program. */
#pragma once

/* Call it as early as possible. Prepare handlers run in reverse order, and ours should come last:
 * another may wait for a thread that is waiting for the heap. */
void fork_register_handlers(void);
