#include "modes/tracked/stacks.h"

#include "base/os.h"
#include "heap/heap.h"
#include "modes/tracked/unwind.h"

#include <string.h>

/* Entries are only ever pushed. Two threads may add the same stack, which is harmless. */
static struct call_stack *_Atomic *buckets;
enum { BUCKETS = 1 << 16 };

static CACHE_ALIGNED const struct call_stack no_stack = {.magic = CALL_STACK_MAGIC};

bool stacks_start(void)
{
    buckets = os_map(BUCKETS * sizeof *buckets);
    return buckets != NULL;
}

const struct call_stack *stacks_current(void)
{
    uintptr_t returns[CALL_STACK_DEPTH];
    size_t depth = unwind_stack(returns, COUNT_OF(returns));
    size_t size = depth * sizeof *returns;
    uint64_t hash = 0;
    for (size_t i = 0; i < depth; i++)
        hash = hash * 31 + returns[i];

    struct call_stack *_Atomic *bucket = &buckets[scramble(hash) % BUCKETS];
    for (const struct call_stack *known = *bucket; known; known = known->next) {
        if (known->depth == depth && memcmp(known->returns, returns, size) == 0)
            return known;
    }
    struct call_stack *stack = heap_allocate_record(sizeof *stack + size);
    if (!stack)
        return &no_stack;
    *stack = (struct call_stack){CALL_STACK_MAGIC, (uint32_t)depth, *bucket};
    memcpy(stack->returns, returns, size);
    while (!atomic_compare_exchange_weak(bucket, &stack->next, stack)) {
    }
    return stack;
}
