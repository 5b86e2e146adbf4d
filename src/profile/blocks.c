#include "profile/blocks.h"

#include "heap/fast.h"
#include "modes/padded.h"
#include "modes/resize.h"
#include "profile/profile.h"

static bool free_would_see(const void *block)
{
    return settings.passthrough ||
           (heap_owns(block) && (heap_is_large_block(block) || !heap_is_block_start(block)));
}

/* What the heap would not have needed for the bytes alone. A large block's spare pages are never
 * touched, so they do not count. */
static size_t padding_in(const void *block, size_t usable, size_t size)
{
    size_t resident =
        usable > HEAP_CLASS_SIZE_MAX ? min_size(round_up(size, 4 * KIB), usable) : usable;
    return excess_over(resident, size) + padding_of(block);
}

/* Makes a sample of a block whose first `kept` bytes matter. Returns where the block then is. */
static void *take_sample(const struct mode *mode, void *block, size_t kept, size_t exposed,
                         const struct request *request, const void *caller)
{
    size_t usable = max_size(mode->usable_size(block), request->size);
    struct sample sample = {.size = request->size,
                            .exposed = exposed,
                            .padding = padding_in(block, usable, request->size)};
    if (free_would_see(block)) {
        profile_add(block, sample, request->align, caller);
        return block;
    }
    struct request whole = *request;
    sample.shift = size_class_for(max_size(usable, 1), request->align) != CLASS_NONE
                       ? (uint32_t)request->align
                       : 0;
    whole.size = max_size(usable, 1) + sample.shift;
    whole.source = FROM_HEAP;
    char *base = mode->allocate(&whole);
    bool is_taken = base && profile_add(base + sample.shift, sample, request->align, caller);
    if (is_taken)
        memcpy(base + sample.shift, block, kept);
    if (base)
        mode->release(is_taken ? block : base);
    return is_taken ? base + sample.shift : block;
}

static struct request from_heap(struct request request)
{
    request.source = settings.passthrough ? request.source : FROM_HEAP;
    return request;
}

void *sampled_allocate(const struct mode *mode, const struct request *request, const void *caller)
{
    if (!profile_is_on() || !chance_marks(request->size, profile_interval()))
        return mode->allocate(request);
    struct request ours = from_heap(*request);
    void *block = mode->allocate(&ours);
    return block ? take_sample(mode, block, 0, request->size, &ours, caller) : NULL;
}

static void *move_out_of_shift(const struct mode *mode, char *old, size_t shift,
                               const struct request *request)
{
    size_t usable = mode->usable_size(old - shift) - shift;
    struct request roomy = *request;
    roomy.size = request->offset == 0 ? resize_with_room(usable, request->size, HEAP_CLASS_SIZE_MAX)
                                      : request->size;
    void *block = mode->allocate(&roomy);
    if (block) {
        memcpy(block, old, min_size(usable, request->size));
        mode->release(old - shift);
    }
    return block;
}

/* For a sample that can stay where it is, as an ordinary block would. Small steps are not worth a
 * walk of the stack. */
static void update_in_place(const struct sample *found, const void *block, size_t usable,
                            const struct request *request, const void *caller)
{
    size_t size = request->size;
    if (!profile_counts(found) ||
        max_size(size, found->size) - min_size(size, found->size) <= size / 16)
        return;
    struct sample sample = *found;
    sample.size = size;
    sample.padding = padding_in(block, usable, size);
    profile_replace(found, sample, request->align, caller);
}

/* A block keeps its marks as it grows, may get one on its new bytes, and may lose them as it
 * shrinks. So its chance stays that of its usable size, and it is not copied into or out of a
 * sample at every step. The estimate is fair only while samples move when other blocks would. */
void *sampled_reallocate(const struct mode *mode, void *old, const struct request *request,
                         const void *caller)
{
    const struct sample *found = samples_find(old);
    if (!found && !profile_is_on())
        return mode->reallocate(old, request);
    size_t before = sampled_usable_size(mode, old);
    size_t size = request->size;
    /* The heap takes back the tail of a large block that shrinks by much. */
    if (found && !settings.exact && request->offset == 0 &&
        resize_can_stay(old, before, size, request->align) &&
        (found->shift != 0 || before - size <= GRANULE + size / 16)) {
        update_in_place(found, old, before, request, caller);
        return old;
    }

    /* It must be forgotten before another thread can get its address. */
    struct sample earlier = found ? profile_remove(found) : (struct sample){0};
    bool was_sampled = found && profile_counts(&earlier);
    struct request placed = was_sampled ? from_heap(*request) : *request;
    void *block = earlier.shift != 0 ? move_out_of_shift(mode, old, earlier.shift, &placed)
                                     : mode->reallocate(old, &placed);
    if (!block && found)
        profile_restore(old, &earlier);
    if (!block || !profile_is_on())
        return block;
    size_t after = max_size(mode->usable_size(block), max_size(size, 1));
    size_t interval = profile_interval();
    bool is_sampled = was_sampled ? chance_comes_up(chance_of_mark(after, interval) /
                                                    chance_of_mark(earlier.exposed, interval))
                                  : chance_marks(excess_over(after, before), interval);
    return is_sampled ? take_sample(mode, block, size, after, request, caller) : block;
}

void sampled_release(const struct mode *mode, void *block)
{
    const struct sample *found = samples_find(block);
    mode->release((char *)block - (found ? profile_remove(found).shift : 0));
}

size_t sampled_usable_size(const struct mode *mode, void *block)
{
    const struct sample *found = samples_find(block);
    size_t shift = found ? found->shift : 0;
    return mode->usable_size((char *)block - shift) - shift;
}
