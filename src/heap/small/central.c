#include "heap/small/central.h"

#include "heap/pages/page_map.h"
#include "heap/small/span.h"

#include <string.h>

static struct central {
    CACHE_ALIGNED struct lock lock;
    /* A span that regains a block joins at the back, which gives it time to empty. */
    struct list spans;
} centrals[CLASS_END];

size_t central_take(unsigned size_class, void **blocks, size_t wanted)
{
    struct central *central = &centrals[size_class];
    lock_acquire(&central->lock);
    if (!central->spans.first) {
        lock_release(&central->lock);
        struct span *fresh = span_create(size_class);
        if (!fresh)
            return 0;
        lock_acquire(&central->lock);
        /* Ahead of any that joined meanwhile: only a span that was taken from is ever given up. */
        list_prepend(&central->spans, &fresh->link);
    }
    size_t missing = wanted;
    while (missing > 0 && central->spans.first) {
        struct span *span = (struct span *)central->spans.first;
        missing -= span_take(span, blocks + missing, missing);
        if (span->free_count == 0)
            list_remove(&central->spans, &span->link);
    }
    lock_release(&central->lock);
    if (missing > 0)
        memmove(blocks, blocks + missing, (wanted - missing) * sizeof *blocks);
    return wanted - missing;
}

void central_give(unsigned size_class, void *const *blocks, size_t count)
{
    struct central *central = &centrals[size_class];
    struct list emptied = {0};
    lock_acquire(&central->lock);
    for (size_t i = 0; i < count; i++) {
        /* A span loses its class when its last block comes back. */
        if (UNLIKELY(page_map_class(blocks[i]) != size_class))
            message_abort("double free", blocks[i]);
        struct span *span = page_map_descriptor(blocks[i]);
        span_give(span, blocks[i]);
        if (span->free_count == 1)
            list_append(&central->spans, &span->link);
        if (span->free_count == span->block_count) {
            list_remove(&central->spans, &span->link);
            list_append(&emptied, &span->link);
        }
    }
    lock_release(&central->lock);
    for (struct link *link = emptied.first; link;) {
        struct span *span = (struct span *)link;
        link = link->next;
        span_destroy(span);
    }
}

bool central_holds(unsigned size_class, const void *block)
{
    struct central *central = &centrals[size_class];
    lock_acquire(&central->lock);
    bool holds =
        page_map_class(block) != size_class || span_holds(page_map_descriptor(block), block);
    lock_release(&central->lock);
    return holds;
}

void central_visit_locks(lock_visitor *visit)
{
    for (unsigned size_class = CLASS_FIRST; size_class < CLASS_END; size_class++)
        visit(&centrals[size_class].lock);
}
