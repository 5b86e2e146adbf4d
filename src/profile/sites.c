#include "profile/sites.h"

#include "base/loaded/loader.h"
#include "base/os.h"
#include "profile/chance.h"
#include "stack/table.h"

/* Recursion can make any number of stacks. Once `stacks` is half full, new ones are cut to
 * SHORT_DEPTH frames. */
enum { SHORT_DEPTH = 10, BUCKETS = 1 << 13 };

#define ADD(counter, amount) __atomic_add_fetch(&(counter), amount, __ATOMIC_RELAXED)
#define READ(counter) __atomic_load_n(&(counter), __ATOMIC_RELAXED)

static struct profile_table *table;
static uint16_t lease;

/* ---- Modules ---- */

/* The module's number, from 1. Returns 0 unless it is the latest module recorded at its
 * addresses. */
static size_t find_module(const struct loaded_code *code)
{
    for (size_t i = min_size(READ(table->module_count), COUNT_OF(table->modules)); i-- > 0;) {
        const struct profile_module *module = &table->modules[i];
        if (ACQUIRE(module->end) <= (uintptr_t)code->start || module->start >= (uintptr_t)code->end)
            continue;
        bool is_same =
            module->start == (uintptr_t)code->start &&
            strncmp(module->path, code->path, sizeof module->path - 1) == 0 &&
            (code->path[0] == '\0' || module->fingerprint == profile_fingerprint(code->start));
        return is_same ? i + 1 : 0;
    }
    return 0;
}

/* Records a module and returns its number, which exceeds the table's size if the table is full. */
static size_t add_module(const struct loaded_code *code)
{
    size_t number = ADD(table->module_count, 1);
    if (number > COUNT_OF(table->modules))
        return number;
    struct profile_module *module = &table->modules[number - 1];
    module->start = (uintptr_t)code->start;
    module->base = code->base;
    module->fingerprint = profile_fingerprint(code->start);
    module->first_stack = READ(table->stacks_size);
    memcpy(module->path, code->path, strnlen(code->path, sizeof module->path - 1));
    PUBLISH(module->end, (uintptr_t)code->end);
    return number;
}

/* Records the modules of the stack's frames, which may be unloaded before the tool reads the table.
 * Returns the highest module number, which changes if any of the modules is replaced. */
static size_t note_modules(const struct unwound *walk)
{
    struct loaded_code code = {0};
    size_t newest = 0;
    for (size_t i = 0; i < walk->depth; i++) {
        const char *call = (const char *)walk->returns[i] - 1;
        if ((call >= code.start && call < code.end) || !loader_code_at(call, &code))
            continue;
        size_t number = find_module(&code);
        newest = max_size(newest, number != 0 ? number : add_module(&code));
    }
    return newest;
}

/* ---- Stacks and sites ---- */

static void *allocate_stack(size_t size)
{
    if (READ(table->stacks_size) + size > sizeof table->stacks)
        return NULL;
    uint64_t end = ADD(table->stacks_size, size);
    return end <= sizeof table->stacks ? table->stacks + end - size : NULL;
}

static struct stack_table stacks = {.bucket_count = BUCKETS, .allocate = allocate_stack};

bool sites_start(struct profile_table *zeroed, size_t interval)
{
    stacks.buckets = os_map(BUCKETS * sizeof *stacks.buckets);
    table = zeroed;
    table->version = PROFILE_VERSION;
    table->pointer_size = sizeof(void *);
    table->interval = interval;
    table->site_count = 1;
    table->peaks = 1;
    /* The empty stack of site 0. */
    table->stacks_size = sizeof(struct call_stack);
    return stacks.buckets != NULL;
}

/* Drops the frames inside the allocator. In a program linked with libaligned.a, only `caller` shows
 * where the program's frames begin. */
static void drop_own_frames(struct unwound *walk, const void *caller)
{
    for (uint16_t skipped = 0; skipped < walk->depth; skipped++) {
        if (walk->returns[skipped] == (uintptr_t)caller) {
            walk->depth = (uint16_t)(walk->depth - skipped);
            memmove(walk->returns, walk->returns + skipped, walk->depth * sizeof *walk->returns);
            return;
        }
    }
    /* A static program has no index of its unwind tables, so the walk has ended in our own code. */
    if (walk->depth == 1 && !objects_libc()->dynamic)
        walk->returns[0] = (uintptr_t)caller;
}

static struct call_stack *current_stack(const void *caller)
{
    struct unwound walk;
    unwind_stack(&walk, CALL_STACK_DEPTH);
    drop_own_frames(&walk, caller);
    if (READ(table->stacks_size) > sizeof table->stacks / 2 && walk.depth > SHORT_DEPTH)
        walk.depth = SHORT_DEPTH;
    size_t newest = note_modules(&walk);
    return newest <= COUNT_OF(table->modules) ? stack_table_enter(&stacks, &walk, (uint16_t)newest)
                                              : NULL;
}

uint16_t sites_current(size_t size, size_t align, const void *caller)
{
    struct call_stack *stack = current_stack(caller);
    if (!stack)
        return 0;
    /* Four steps for each doubling. */
    unsigned log = floor_log2(size | 4);
    struct profile_site wanted = {.stack = (uint32_t)((char *)stack - table->stacks),
                                  .next = ACQUIRE(stack->first_site),
                                  .size_step = (uint16_t)((size_t)log * 4 + (size >> (log - 2))),
                                  .align_log = (uint16_t)floor_log2(align)};
    for (uint32_t index = wanted.next; index != 0; index = table->sites[index].next) {
        if (table->sites[index].size_step == wanted.size_step &&
            table->sites[index].align_log == wanted.align_log)
            return (uint16_t)index;
    }
    uint32_t index = READ(table->site_count) < COUNT_OF(table->sites)
                         ? ADD(table->site_count, 1) - 1
                         : UINT32_MAX;
    if (index >= COUNT_OF(table->sites))
        return 0;
    table->sites[index] = wanted;
    while (!__atomic_compare_exchange_n(&stack->first_site, &table->sites[index].next, index, true,
                                        __ATOMIC_RELEASE, __ATOMIC_RELAXED)) {
    }
    return (uint16_t)index;
}

/* ---- Counts ---- */

struct estimate {
    uint64_t values[PROFILE_VALUES];
};

static struct estimate estimate_from(const struct sample *sample)
{
    double blocks = 1 / chance_of_sample(sample->sampled_size, (size_t)table->interval);
    return (struct estimate){{(uint64_t)(blocks * PROFILE_OBJECT_PARTS),
                              (uint64_t)(blocks * (double)sample->size),
                              (uint64_t)(blocks * (double)sample->padding)}};
}

/* `sign` is 1, or UINT64_MAX to subtract. Threads that change a site just as a peak is reached may
 * put its peak values off by a sample. */
static void change_live(const struct sample *sample, struct estimate change, uint64_t sign)
{
    struct profile_site *site = &table->sites[sample->site];
    uint32_t peaks = READ(table->peaks);
    bool saves = READ(site->saved_peak) != peaks;
    for (size_t i = 0; i < PROFILE_VALUES; i++) {
        if (saves)
            POKE(site->at_peak[i], READ(site->live[i]));
        ADD(site->live[i], sign * change.values[i]);
        if (sample->lease != 0 && sample->lease == READ(lease))
            ADD(table->recent[sample->site][i], sign * change.values[i]);
    }
    POKE(site->saved_peak, peaks);
    uint64_t live = ADD(table->live_bytes, sign * change.values[VALUE_BYTES]);
    if ((int64_t)live > (int64_t)READ(table->peak_bytes)) {
        POKE(table->peak_bytes, live);
        ADD(table->peaks, 1);
    }
}

void sites_add(const struct sample *sample)
{
    struct estimate estimate = estimate_from(sample);
    for (size_t i = 0; i < PROFILE_VALUES; i++)
        ADD(table->sites[sample->site].allocated[i], estimate.values[i]);
    ADD(table->samples, 1);
    change_live(sample, estimate, 1);
}

void sites_subtract(const struct sample *sample)
{
    change_live(sample, estimate_from(sample), UINT64_MAX);
}

void sites_restore(const struct sample *sample)
{
    change_live(sample, estimate_from(sample), 1);
}

void sites_resize(const struct sample *earlier, const struct sample *sample)
{
    struct estimate change = estimate_from(sample);
    struct estimate before = estimate_from(earlier);
    for (size_t i = 0; i < PROFILE_VALUES; i++)
        change.values[i] -= before.values[i];
    if (sample->size > earlier->size)
        ADD(table->sites[sample->site].allocated[VALUE_BYTES], change.values[VALUE_BYTES]);
    change_live(sample, change, 1);
}

uint16_t sites_lease(void)
{
    return READ(lease);
}

void sites_begin_recent(void)
{
    POKE(lease, (uint16_t)(lease % UINT16_MAX + 1));
    for (size_t i = 0; i < min_size(READ(table->site_count), COUNT_OF(table->sites)); i++) {
        for (size_t value = 0; value < PROFILE_VALUES; value++)
            POKE(table->recent[i][value], 0);
    }
}

void sites_add_dropped(const struct sample *sample)
{
    ADD(table->dropped_bytes, estimate_from(sample).values[VALUE_BYTES]);
}

void sites_clear(void)
{
    for (size_t i = 0; i < min_size(READ(table->site_count), COUNT_OF(table->sites)); i++) {
        for (size_t value = 0; value < PROFILE_VALUES; value++) {
            POKE(table->sites[i].allocated[value], 0);
            POKE(table->sites[i].live[value], 0);
        }
    }
    table->samples = table->live_bytes = table->peak_bytes = table->dropped_bytes = 0;
    ADD(table->peaks, 1);
}

void sites_forget_stacks(void)
{
    memset(stacks.buckets, 0, BUCKETS * sizeof *stacks.buckets);
}
