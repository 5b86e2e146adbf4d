/* What the launcher asked of this tracer. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct session {
    pid_t program;
    bool suggests;     /* step past each fault, and say nothing until the end */
    int supervisor;    /* waits for our verdict; -1 if there is none, or it has had it */
    int findings_file; /* or -1 */
    bool may_rewrite_findings;
};

extern struct session session;
