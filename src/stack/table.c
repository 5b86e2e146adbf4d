#include "stack/table.h"

#include "base/bits.h"

#include <string.h>

struct call_stack *stack_table_enter(const struct stack_table *table, const struct unwound *walk,
                                     uint16_t library)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < walk->depth; i++)
        hash = (hash + walk->returns[i]) * UINT64_C(0x9e3779b97f4a7c15);
    struct call_stack *_Atomic *bucket =
        &table->buckets[scramble(hash) & (table->bucket_count - 1)];
    size_t size = walk->depth * sizeof *walk->returns;
    for (struct call_stack *known = *bucket; known; known = known->next) {
        if (known->depth == walk->depth && known->library == library &&
            memcmp(known->returns, walk->returns, size) == 0)
            return known;
    }
    struct call_stack *stack = table->allocate(sizeof *stack + size);
    if (!stack)
        return NULL;
    *stack = (struct call_stack){
        .magic = CALL_STACK_MAGIC, .depth = walk->depth, .library = library, .next = *bucket};
    memcpy(stack->returns, walk->returns, size);
    while (!atomic_compare_exchange_weak(bucket, &stack->next, stack)) {
    }
    return stack;
}
