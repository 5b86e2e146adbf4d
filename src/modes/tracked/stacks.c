#include "modes/tracked/stacks.h"

#include "base/os.h"
#include "heap/heap.h"
#include "modes/tracked/ask.h"
#include "stack/table.h"

enum { BUCKETS = 1 << 17 };

/* Recursion can make millions of stacks. So each time that as many are kept as there are buckets,
 * new ones keep fewer of the program's frames. In the end, the size of its code bounds them. */
static const size_t frames_kept[] = {20, 5, 1};
static atomic_size_t stack_count;

static CACHE_ALIGNED struct call_stack no_stack = {.magic = CALL_STACK_MAGIC,
                                                   .library = LIBRARY_OTHER};

/* A block's header has room only for an address that is aligned to 64 bytes, as a record is. */
static void *allocate(size_t size)
{
    ADD_RELAXED(stack_count, 1);
    return heap_allocate_record(size);
}

static struct stack_table table = {.bucket_count = BUCKETS, .allocate = allocate};

bool stacks_start(void)
{
    table.buckets = os_map(BUCKETS * sizeof *table.buckets);
    return table.buckets != NULL;
}

static uint16_t library_of(const struct unwound *walk)
{
    if (walk->library && UNLIKELY(PEEK(*walk->library) == LIBRARY_UNKNOWN)) {
        struct question question = {.kind = ASK_LIBRARY, .address = walk->returns[0]};
        POKE(*walk->library, ask_tracer(&question) ? question.library : LIBRARY_OTHER);
    }
    return walk->library ? PEEK(*walk->library) : LIBRARY_OTHER;
}

struct call_stack *stacks_current(void)
{
    struct unwound walk;
    size_t stage = min_size(LOAD_RELAXED(stack_count) / BUCKETS, COUNT_OF(frames_kept) - 1);
    unwind_stack(&walk, frames_kept[stage]);
    struct call_stack *stack = stack_table_enter(&table, &walk, library_of(&walk));
    return stack ? stack : &no_stack;
}
