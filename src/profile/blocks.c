#include "profile/blocks.h"

#include "heap/fast.h"
#include "modes/padded.h"
#include "modes/resize.h"
#include "profile/profile.h"

/* Whether freeing the block takes the slow path, where samples are looked up. That holds for the
 * backend's blocks while the profiler is on. */
static bool free_takes_slow_path(const void *block)
{
    return !heap_owns(block) || heap_is_large_block(block) || !heap_is_block_start(block);
}

/* The bytes that the block takes beyond the size asked for. A large block's spare pages are never
 * touched, so they do not count. */
static size_t padding_in(const void *block, size_t usable, size_t size)
{
    size_t resident =
        usable > HEAP_CLASS_SIZE_MAX ? min_size(round_up(size, 4 * KIB), usable) : usable;
    return excess_over(resident, size) + padding_of(block);
}

/* Records the block as a sample and returns its address. If its free would not be seen, the block
 * is moved first, with its first `kept` bytes. */
static void *take_sample(const struct mode *mode, void *block, size_t kept, size_t sampled_size,
                         const struct request *request, const void *caller)
{
    size_t usable = max_size(mode->usable_size(block), request->size);
    struct sample sample = {.size = request->size,
                            .sampled_size = sampled_size,
                            .usable = usable,
                            .padding = padding_in(block, usable, request->size)};
    if (free_takes_slow_path(block)) {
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

void *sampled_allocate(const struct mode *mode, const struct request *request, const void *caller)
{
    if (!profile_is_on() || !chance_should_sample(request->size, profile_interval()))
        return mode->allocate(request);
    void *block = mode->allocate(request);
    return block ? take_sample(mode, block, 0, request->size, request, caller) : NULL;
}

static void *move_out_of_shift(const struct mode *mode, char *old, const struct sample *sample,
                               const struct request *request)
{
    size_t usable = sample->usable;
    struct request roomy = *request;
    roomy.size = request->offset == 0 ? resize_with_room(usable, request->size, HEAP_CLASS_SIZE_MAX)
                                      : request->size;
    void *block = mode->allocate(&roomy);
    if (block) {
        memcpy(block, old, min_size(usable, request->size));
        mode->release(old - sample->shift);
    }
    return block;
}

/* A block that outgrows its usable size, or leaves most of it unused, counts as a new allocation
 * and may be sampled afresh. Any other block stays sampled or unsampled. To keep the estimate
 * unbiased, both kinds must count as new at the same sizes, so a sample is judged by the usable
 * size that it would have had unsampled. */
void *sampled_reallocate(const struct mode *mode, void *old, const struct request *request,
                         const void *caller)
{
    const struct sample *found = samples_find(old);
    if (!found && !profile_is_on())
        return mode->reallocate(old, request);
    size_t size = request->size;
    size_t room = sampled_usable_size(mode, old);
    bool is_new =
        !resize_can_stay(old, room, size, request->offset == 0 ? request->align : MALLOC_ALIGN);
    /* The heap takes back the tail of a large block that shrinks by much. */
    if (found && !is_new && !settings.exact && request->offset == 0 &&
        (found->shift != 0 || room - size <= GRANULE + size / 4)) {
        profile_resize(found, size, padding_in(old, room, size));
        return old;
    }

    /* Remove the sample first: once the old block is freed, another thread can get its address. */
    struct sample earlier = found ? profile_remove(found) : (struct sample){0};
    void *block = earlier.shift != 0 ? move_out_of_shift(mode, old, &earlier, request)
                                     : mode->reallocate(old, request);
    if (!block && found)
        profile_restore(old, &earlier);
    if (!block || !profile_is_on())
        return block;
    bool is_sampled = is_new ? chance_should_sample(size, profile_interval())
                             : found && profile_is_current_sample(&earlier);
    return is_sampled ? take_sample(mode, block, size, is_new ? size : earlier.sampled_size,
                                    request, caller)
                      : block;
}

void sampled_release(const struct mode *mode, void *block)
{
    const struct sample *found = samples_find(block);
    mode->release((char *)block - (found ? profile_remove(found).shift : 0));
}

size_t sampled_usable_size(const struct mode *mode, void *block)
{
    const struct sample *found = samples_find(block);
    return found && found->shift != 0 ? found->usable : mode->usable_size(block);
}
