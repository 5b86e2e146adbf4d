#pragma once

/* Starts the tracer, and returns once it is attached to this process. Call it before LD_PRELOAD
 * is changed: the tracer runs on the plain allocator. */
void tracer_start(int command_index);
