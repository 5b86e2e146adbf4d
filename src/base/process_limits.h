/* What the system allows this process. Ask only at start-up: later, a sandbox may forbid asking. */
#pragma once

#include <stddef.h>

/* The limit set by `ulimit -v` or `ulimit -d`, or SIZE_MAX. */
size_t limit_on_address_space(void);

/* The lowest memory limit of the process's cgroup and its ancestors, or SIZE_MAX. */
size_t limit_on_cgroup_memory(void);

/* How many processors the process may run on. */
size_t limit_on_processors(void);
