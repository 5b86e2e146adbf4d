/* The most recent frees. Their records name the block in a double free, and the newest blocks are
 * held back from reuse, so that a second free does not hit a new block at the same address. */
#pragma once

#include "modes/tracked/protocol.h"

/* False if memory ran out. */
bool history_start(void);

/* With `owns_block`, frees the block in due course. */
void history_add(const struct block_record *record, bool owns_block);

/* The newest record of a block that held this address; all zeros if there is none. */
struct block_record history_find(uintptr_t address);

/* Frees every block that is held back. */
void history_release(void);

/* Forgets everything if another thread was changing it. */
void history_after_fork_in_child(void);
