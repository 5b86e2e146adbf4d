/* Has the kernel stop any process of the run that asks for O_DIRECT, so that the tracer need not
 * watch the system calls of a run that never does. */
#pragma once

/* Call it once the tracer is attached. If the system refuses, it says so and carries on. */
void direct_filter_install(void);
