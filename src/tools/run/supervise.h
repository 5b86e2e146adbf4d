/* Stays behind as the program's parent, for the options that must act once the run is over. */
#pragma once

/* Returns only in a child, which is to become the program. It gets a descriptor to hand to the
 * tracer. The parent passes signals on, waits for the child and for the tracer's verdict, and ends
 * as the child did; or, if `error_status` is not 0 and there were findings, with that. */
int supervise(int error_status);
