/* Counts every call for the report, and leaves the work to another mode. */
#include "config/config.h"
#include "heap/heap.h"
#include "modes/counted/counters.h"
#include "modes/mode.h"

static const struct mode *_Atomic inner;

static void *counted(void *block, const struct request *request)
{
    if (block)
        counters_add_allocation(request->entry, request->size, request->asked_align,
                                request->flags & BLOCK_HUGE);
    else
        counters_add_failure();
    return block;
}

/* The kernel can tell how many huge pages a block got only while the block is still there. The heap
 * does not recognise an exact block, which starts a little way into its large block. */
static void before_release(void *block)
{
    if (settings.huge_from != 0 && (settings.exact || heap_is_on_huge_pages(block)))
        counters_sample_huge_pages();
}

static void *allocate(const struct request *request)
{
    return counted(inner->allocate(request), request);
}

static void *reallocate(void *block, const struct request *request)
{
    before_release(block);
    return counted(inner->reallocate(block, request), request);
}

static void release(void *block)
{
    before_release(block);
    counters_add_free();
    inner->release(block);
}

static size_t usable_size(void *block)
{
    return inner->usable_size(block);
}

static bool trim(size_t pad)
{
    return inner->trim(pad);
}

const struct mode *counted_mode_around(const struct mode *mode)
{
    static const struct mode counted_mode = {allocate, reallocate, release, usable_size, trim};
    inner = mode;
    return &counted_mode;
}
