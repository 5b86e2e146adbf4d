/* glibc's M_PERTURB: fills blocks, so that a read of new or freed memory does not find zeros. */
#include "heap/heap.h"
#include "modes/mode.h"

#include <string.h>

unsigned char perturb_byte;

static const struct mode *inner;

static void *allocate(const struct request *request)
{
    void *block = inner->allocate(request);
    bool fills = block && !(request->flags & BLOCK_ZEROED);
    return fills ? memset(block, ~PEEK(perturb_byte), request->size) : block;
}

static void release(void *block)
{
    /* The fill erases the mark of an earlier free, so the check for one comes first. */
    memset(block, PEEK(perturb_byte),
           heap_owns(block) ? heap_live_size(block) : inner->usable_size(block));
    inner->release(block);
}

const struct mode *perturbed_mode_around(const struct mode *mode)
{
    static struct mode perturbed;
    if (!inner) {
        inner = mode;
        perturbed =
            (struct mode){allocate, mode->reallocate, release, mode->usable_size, mode->trim};
    }
    return &perturbed;
}
