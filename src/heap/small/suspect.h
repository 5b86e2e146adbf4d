/* What is done when a block that is being freed already holds the mark of a freed one. */
#pragma once

#include <stdbool.h>

/* Aborts if the block is free. True if it has the mark, but is in neither this thread's cache nor
 * its span: then the mark is a stale copy, or the block is in another thread's cache. */
bool suspect_check(unsigned size_class, const void *block);

/* Frees such a block by holding on to it, so that two threads never get it. The previous suspect is
 * judged and let go. NULL only does that. */
void suspect_hold(void *block);
