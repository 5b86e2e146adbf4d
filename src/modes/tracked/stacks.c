#include "modes/tracked/stacks.h"

#include "base/os.h"
#include "heap/heap.h"
#include "modes/tracked/unwind.h"

#include <string.h>

/* Entries are only ever pushed. Two threads may add the same stack, which is harmless. */
static struct call_stack *_Atomic *buckets;
enum { BUCKETS = 1 << 17 };

/* Recursion can make millions of stacks. So each time that as many are kept as there are buckets,
 * new ones keep fewer of the program's frames. In the end, the size of its code bounds them. */
static const size_t frames_kept[] = {CALL_STACK_DEPTH, 5, 1};
static atomic_size_t stack_count;

static CACHE_ALIGNED struct call_stack no_stack = {.magic = CALL_STACK_MAGIC,
                                                   .library = LIBRARY_OTHER};

bool stacks_start(void)
{
    buckets = os_map(BUCKETS * sizeof *buckets);
    return buckets != NULL;
}

static struct call_stack *_Atomic *bucket_for(const struct unwound *walk)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < walk->depth; i++)
        hash = (hash + walk->returns[i]) * UINT64_C(0x9e3779b97f4a7c15);
    return &buckets[scramble(hash) % BUCKETS];
}

struct call_stack *stacks_current(void)
{
    struct unwound walk;
    size_t stage = min_size(LOAD_RELAXED(stack_count) / BUCKETS, COUNT_OF(frames_kept) - 1);
    unwind_stack(&walk, frames_kept[stage]);
    size_t size = walk.depth * sizeof *walk.returns;

    struct call_stack *_Atomic *bucket = bucket_for(&walk);
    for (struct call_stack *known = *bucket; known; known = known->next) {
        if (known->depth == walk.depth && known->library == walk.library &&
            memcmp(known->returns, walk.returns, size) == 0)
            return known;
    }
    struct call_stack *stack = heap_allocate_record(sizeof *stack + size);
    if (!stack)
        return &no_stack;
    *stack = (struct call_stack){CALL_STACK_MAGIC, walk.depth, walk.library, *bucket, 0, 0};
    memcpy(stack->returns, walk.returns, size);
    while (!atomic_compare_exchange_weak(bucket, &stack->next, stack)) {
    }
    ADD_RELAXED(stack_count, 1);
    return stack;
}
