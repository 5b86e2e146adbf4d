/* The most recent frees. Their records name the block in a double free, and the newest blocks are
 * held back from reuse, so that a second free does not hit a new block at the same address. */
#pragma once

#include "base/lock.h"
#include "modes/tracked/protocol.h"

/* With `owns_block`, frees the block in due course. */
void history_add(const struct block_record *record, bool owns_block);

/* The newest record of a block that held this address; all zeros if there is none. */
struct block_record history_find(uintptr_t address);

/* Frees every block that is held back. */
void history_release(void);

void history_visit_locks(lock_visitor *visit);
