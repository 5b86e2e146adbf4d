/* A pool on transparent huge pages. The advice outlives free and would spread to whatever the
 * backend put there next, so these regions are mapped directly and serve nothing else. */
#pragma once

#include "heap/pages/pool.h"

extern HIDDEN struct pool huge_pool;

/* False if the kernel gives this process no transparent huge pages. */
bool huge_start(void);
