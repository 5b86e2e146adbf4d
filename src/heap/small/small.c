#include "heap/small/small.h"

#include "heap/large/large.h"
#include "heap/small/central.h"
#include "heap/small/reclaim.h"
#include "heap/small/thread.h"

#include <string.h>

uint64_t mark_secret;

void small_start(void)
{
    uint64_t top_bit = UINT64_C(1) << 63;
    mark_secret = scramble(scramble((uintptr_t)&mark_secret) + os_milliseconds()) | top_bit;
    size_class_start();
}

void *small_refill(unsigned size_class, size_t wanted, size_t zeroed_size)
{
    struct cache *cache = thread_cache;
    unsigned shard = thread_shard();
    void *batch[BATCH_MAX];
    bool is_zero = false;
    if (size_class_has_spans(size_class)) {
        /* Only here is a block known to be zero, so big zeroed ones come one at a time. */
        wanted = zeroed_size > SMALL_MAX ? 1 : wanted;
        wanted = central_take(shard, size_class, batch, wanted, &is_zero);
    } else {
        size_t align = size_class >= CLASS_FIRST_STAGGERED ? CACHE_LINE : STAGGER_PERIOD;
        batch[0] = large_allocate(shard, size_class, size_classes.bytes[size_class], align,
                                  zeroed_size > 0 ? BLOCK_ZEROED : 0, &is_zero);
        is_zero |= zeroed_size > 0;
        wanted = batch[0] != NULL;
    }
    if (UNLIKELY(wanted == 0))
        return NULL;
    void *block = batch[--wanted];
    size_t kept = wanted > 0 ? cache_refill(cache, size_class, batch, wanted) : 0;
    if (UNLIKELY(kept < wanted))
        central_give(size_class, batch + kept, wanted - kept, os_milliseconds());
    if (is_zero)
        return block;
    mark_write(block, 0);
    UNPOISON(block, zeroed_size);
    return zeroed_size > 0 ? memset(block, 0, zeroed_size) : block;
}

/* A marked block is either free, or holds a stale copy of its mark. We tell by looking everywhere
 * that a free block can be. Looking twice finds one that was on its way between two such places. */
static COLD void check_marked_block(unsigned size_class, const void *block)
{
    for (int looks = 0; looks < 2; looks++) {
        if (thread_any_cache_holds(size_class, block) ||
            (size_class_has_spans(size_class) ? central_holds(size_class, block)
                                              : !large_at(block)))
            message_abort(DOUBLE_FREE, block);
    }
}

void small_check_live(unsigned size_class, const void *block)
{
    if (size_class_has_spans(size_class) &&
        UNLIKELY(!span_has_block_at(page_map_run(block), block)))
        message_abort(NOT_A_BLOCK, block);
    if (UNLIKELY(mark_read(block) == mark_for(block)))
        check_marked_block(size_class, block);
}

void small_free(unsigned size_class, void *block, uint64_t now)
{
    mark_write(block, mark_for(block));
    POISON(block, size_classes.bytes[size_class]);
    struct cache *cache = thread_own_cache();
    if (cache)
        cache_store(cache, size_class, block, now);
    else
        give_blocks(size_class, &block, 1, now);
}
