/* For a static program, where ours is the only malloc that was linked. This backend has no blocks:
 * the heap maps its own memory, so any pointer that the heap does not know is invalid. */
#include "backend/backend.h"
#include "base/message.h"

static _Noreturn void release(void *block)
{
    message_abort("invalid pointer", block);
}

static size_t usable_size(void *block)
{
    release(block);
}

bool backend_load_kernel(struct backend *table)
{
    *table = (struct backend){.release = release,
                              .usable_size = usable_size,
                              .maps_big_blocks = true,
                              .gives_no_regions = true};
    return true;
}
