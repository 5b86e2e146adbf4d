/* Keeps the heap usable in the child of a threaded program. base/lock.h says how. */
#pragma once

void fork_register_handlers(void);
