/* What free does with a block that is the backend's. Mostly that is the backend's own free. */
#pragma once

#include "base/compiler.h"

typedef void free_function(void *block);

extern HIDDEN free_function *_Atomic foreign_free;

/* For good: sends such frees to the slow path, which counts or checks them. */
void foreign_divert(void);

/* The heap is about to get memory back. That must decay even if the program now calls only for
 * plain blocks, so for a few periods their frees also watch the clock. */
void foreign_drive_decay(void);
