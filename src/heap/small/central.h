/* The blocks that all threads share: for each class, the spans that have free blocks. Threads
 * trade whole batches with it, under one lock per batch. An empty span goes back to the pool. */
#pragma once

#include "base/lock.h"

#include <stddef.h>

/* Stores 1 to `wanted` blocks at the front of `blocks`, or none if memory ran out. */
size_t central_take(unsigned size_class, void **blocks, size_t wanted);
void central_give(unsigned size_class, void *const *blocks, size_t count);
bool central_holds(unsigned size_class, const void *block);

void central_visit_locks(lock_visitor *visit);
