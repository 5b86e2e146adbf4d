/* What an arena needs to be shared between processes. */
#pragma once

#include "arena/arena.h"

/* Call it last when making a shared arena. From then on, others can attach. */
void shared_publish(struct aligned_arena *arena);

/* 0 if the memory holds a whole shared arena that this process can use, or else an error number. */
int shared_check(void *memory, size_t size);

/* Repairs the arena first if its last holder died. False if that proved impossible. */
bool shared_lock(struct aligned_arena *arena);
