#include "heap/small/suspect.h"

#include "base/message.h"
#include "heap/pages/page_map.h"
#include "heap/small/central.h"
#include "heap/small/thread.h"

static void *_Atomic held;

bool suspect_check(unsigned size_class, const void *block)
{
    if (LIKELY(!thread_sees_mark(size_class, block)))
        return false;
    if (block == held || cache_holds(thread_cache, size_class, block) ||
        central_holds(size_class, block))
        message_abort("double free", block);
    return true;
}

void suspect_hold(void *block)
{
    void *earlier = atomic_exchange(&held, block);
    if (!earlier)
        return;
    /* Only a second owner can have used it, or given it back. */
    unsigned size_class = (unsigned)page_map_class(earlier);
    if (size_class == CLASS_NONE || size_class >= CLASS_END ||
        !thread_sees_mark(size_class, earlier))
        message_abort("double free", earlier);
    central_give(size_class, &earlier, 1);
}
