/* Blocks that have a size class, where the inline fast paths leave off. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

void small_start(void);

/* For an empty bin. NULL if memory ran out. */
void *small_refill(unsigned size_class);

/* Whether a block that has just been allocated is known to hold only zeros. */
bool small_is_zero(unsigned size_class, const void *block);

/* Aborts unless the pointer is the start of a live block. */
void small_check_live(unsigned size_class, const void *block);

/* For a block that has passed that check. */
void small_free(unsigned size_class, void *block);
