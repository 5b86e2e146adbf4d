/* free must keep errno. Saving it in every call is a large part of what we add to the backend's own
 * time, so where we can, we save it around the backend's few system calls instead. */
#pragma once

void quiet_calls_install(void);
