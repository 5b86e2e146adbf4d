/* The life of each thread's cache: creation, upkeep, thread exit and fork. */
#pragma once

#include "base/lock.h"
#include "heap/small/cache.h"

/* What is kept for reuse goes back after one to two such periods without use. */
#define DECAY_PERIOD_MS 1000U

/* Never NULL: a thread without a cache points at an all-zero one. */
extern HIDDEN THREAD_LOCAL struct cache *thread_cache;

void thread_start(void);

/* NULL if memory ran out. */
void *thread_allocate(unsigned size_class);
void thread_free(unsigned size_class, void *block);
bool thread_sees_mark(unsigned size_class, const void *block);

/* Sweeps or empties this thread's cache if that is due. */
void thread_upkeep(uint32_t now);

/* Makes this thread's next free take the slow path. */
void thread_request_upkeep(void);

/* Makes every free take the slow path: in this thread at once, in others after their next upkeep.
 */
void thread_divert_frees(void);

/* Empties this thread's cache now, and every other at its thread's next upkeep. */
void thread_empty_caches(void);

void thread_after_fork_in_child(void);
void thread_visit_locks(lock_visitor *visit);
