#include "dispatch/slow.h"

#include "dispatch/decay.h"
#include "modes/request.h"
#include "runtime/startup.h"

#include <errno.h>

THREAD_LOCAL unsigned char dispatch_announced_entry;

static enum entry take_announced_entry(enum entry called)
{
    unsigned announced = dispatch_announced_entry;
    dispatch_announced_entry = 0;
    return announced != 0 ? announced - 1 : called;
}

static void *serve(void *old, size_t size, size_t align, unsigned flags, enum entry entry)
{
    int saved_errno = errno;
    void *block = NULL;
    if (startup_ensure()) {
        const struct mode *mode = routing_mode();
        struct request request = request_for(size, align, flags, take_announced_entry(entry));
        block = old ? mode->reallocate(old, &request) : mode->allocate(&request);
    }
    errno = block ? saved_errno : ENOMEM;
    return block;
}

void *dispatch_allocate(size_t size, size_t align, enum entry entry)
{
    return serve(NULL, size, align, 0, entry);
}

void *dispatch_allocate_zeroed(size_t size, size_t align, enum entry entry)
{
    return serve(NULL, size, align, BLOCK_ZEROED, entry);
}

void *dispatch_reallocate(void *block, size_t size, size_t align, enum entry entry)
{
    if (page_map_class(block) != CLASS_NONE)
        decay_keep_going();
    return serve(block, size, align, 0, entry);
}

void dispatch_free_slowly(void *block)
{
    if (!startup_ensure() || !block)
        return;
    int saved_errno = errno;
    decay_keep_going();
    routing_mode()->release(block);
    errno = saved_errno;
}

size_t dispatch_usable_size(void *block)
{
    return block && startup_ensure() ? routing_mode()->usable_size(block) : 0;
}

bool dispatch_trim(size_t pad)
{
    int saved_errno = errno;
    bool released = startup_ensure() && routing_mode()->trim(pad);
    errno = saved_errno;
    return released;
}
