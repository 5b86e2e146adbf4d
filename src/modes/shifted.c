#include "modes/shifted.h"

#include "backend/backend.h"
#include "modes/request.h"

#include <string.h>

static const struct mode *_Atomic inner;

/* The shift that the pointer has if it is this rule's, or 0. */
static size_t shift_by_rule(const struct rule *rule, const void *pointer)
{
    bool fits = (((uintptr_t)pointer + rule->offset) & (rule->align - 1)) == 0;
    return fits ? shift_for(rule->align, rule->offset) : 0;
}

size_t shift_of(const void *pointer)
{
    for (size_t i = 0; i < settings.rules.count; i++) {
        size_t shift = shift_by_rule(&settings.rules.rule[i], pointer);
        if (shift != 0 && heap_block_holds((const char *)pointer - shift, pointer))
            return shift;
    }
    return 0;
}

/* A big block that was freed before may have left the heap, which remembers only its base. */
static size_t checked_shift_of(const void *block)
{
    if (heap_owns(block))
        return shift_of(block);
    if (!backend.serves_plain_calls && backend.maps_big_blocks) {
        for (size_t i = 0; i < settings.rules.count; i++)
            heap_check_not_released((const char *)block -
                                    shift_by_rule(&settings.rules.rule[i], block));
    }
    return 0;
}

/* The request for the heap block. It is an impossible one if the shift would overflow. */
static struct request for_base(struct request request)
{
    if (request_is_possible(&request))
        request.size = size_with_shift(request.size, request.align, request.offset);
    request.offset = 0;
    return request;
}

static void *shifted(char *base, const struct request *request)
{
    return base ? base + shift_for(request->align, request->offset) : NULL;
}

static void *allocate(const struct request *request)
{
    struct request whole = for_base(*request);
    return shifted(inner->allocate(&whole), request);
}

static void *reallocate(void *old, const struct request *request)
{
    size_t old_shift = checked_shift_of(old);
    char *old_base = (char *)old - old_shift;
    struct request whole = for_base(*request);
    if (old_shift == shift_for(request->align, request->offset))
        return shifted(inner->reallocate(old_base, &whole), request);

    /* Where the backend cannot say how big its block is, only its realloc can copy it. */
    if (!heap_owns(old) && backend_size(old) == 0) {
        char *base = inner->reallocate(old, &whole);
        return base ? memmove(shifted(base, request), base, request->size) : NULL;
    }
    size_t usable = heap_owns(old) ? heap_live_size(old_base) - old_shift : inner->usable_size(old);
    void *block = allocate(request);
    if (block) {
        memcpy(block, old, min_size(usable, request->size));
        inner->release(old_base);
    }
    return block;
}

static void release(void *block)
{
    inner->release((char *)block - checked_shift_of(block));
}

static size_t usable_size(void *block)
{
    size_t shift = shift_of(block);
    return inner->usable_size((char *)block - shift) - shift;
}

static bool trim(size_t pad)
{
    return inner->trim(pad);
}

const struct mode *shifted_mode_around(const struct mode *mode)
{
    static const struct mode shifted_mode = {allocate, reallocate, release, usable_size, trim};
    inner = mode;
    return &shifted_mode;
}
