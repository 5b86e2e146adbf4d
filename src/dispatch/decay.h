/* Memory that the heap keeps must decay even if the program now uses only the backend's blocks,
 * whose frees do not normally come near the heap. */
#pragma once

/* The heap is about to get memory back. For a few decay periods, frees of the backend's blocks will
 * look at the clock too. */
void decay_keep_going(void);
