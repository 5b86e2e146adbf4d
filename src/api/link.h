/* The link to the copy of the library that serves the process, which may be this one. */
#pragma once

#include "api/services.h"

/* NULL if the process's allocator is not libaligned. */
const struct services *link_to_serving_copy(void);
