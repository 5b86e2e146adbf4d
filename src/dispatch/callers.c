#include "dispatch/callers.h"

#include "base/loader.h"
#include "dispatch/ruled.h"
#include "dispatch/standard.h"
#include "runtime/libraries.h"
#include "runtime/startup.h"

struct callers callers;

/* The rules of each column, plus TAKEN. */
static atomic_uint column_rules[COLUMNS];
enum { TAKEN = 1 << RULES_MAX };

static bool is_heaps_step(size_t end, size_t width)
{
    return settings.backend_below == 0 ||
           (end >= width && end - width >= settings.backend_below - 1);
}

/* Until this is done, other threads read CLASS_NONE and take the slow path. */
static void fill_column(size_t column, rule_set libraries)
{
    for (size_t end = 0; end <= SMALL_MAX; end += SMALL_STEP) {
        if (is_heaps_step(end, SMALL_STEP))
            POKE(callers.plain[end + column], classes_for_small_step(end, true, libraries));
        POKE(callers.aligned[end + column], classes_for_small_step(end, false, libraries));
    }
    for (size_t step = SMALL_MAX / MEDIUM_STEP; step < COUNT_OF(callers.medium_plain); step++) {
        size_t end = (step + 1) * MEDIUM_STEP;
        if (is_heaps_step(end, MEDIUM_STEP))
            POKE(callers.medium_plain[step][column],
                 classes_for_medium_step(end, true, false, libraries));
        for (size_t row = 0; row < COUNT_OF(callers.medium_aligned); row++)
            POKE(callers.medium_aligned[row][step][column],
                 classes_for_medium_step(end, false, row == 1, libraries));
    }
}

/* COLUMNS if all are taken. */
static size_t column_for(rule_set libraries)
{
    for (size_t column = 0; column < COLUMNS; column++) {
        unsigned found = column_rules[column];
        if (found == 0 &&
            atomic_compare_exchange_strong(&column_rules[column], &found, TAKEN | libraries)) {
            fill_column(column, libraries);
            return column;
        }
        if (found == (TAKEN | libraries))
            return column;
    }
    return COLUMNS;
}

/* A new object may lie where one that was unloaded did. */
static void note_new_objects(void)
{
    for (size_t i = 0; i < CALL_SITES; i++) {
        if (PEEK(callers.sites[i]) != 0)
            POKE(callers.sites[i], 0);
    }
    libraries_learn_names();
}

static COLD rule_set meet(const void *caller)
{
    rule_set libraries = 0;
    if (!startup_ensure() || PEEK(routing.ignores_callers) || !libraries_at(caller, &libraries))
        return 0;
    /* The loader's call sites stay out of the table, so that all its calls come here. */
    if (loader_has_address(caller)) {
        if (loader_is_adding())
            note_new_objects();
        return libraries;
    }
    size_t column = column_for(libraries);
    if (column < COLUMNS)
        PUBLISH(callers.sites[(uintptr_t)caller % CALL_SITES], (uintptr_t)caller ^ column);
    return libraries;
}

static rule_set libraries_of(const void *caller)
{
    uintptr_t column = ACQUIRE(callers.sites[(uintptr_t)caller % CALL_SITES]) ^ (uintptr_t)caller;
    return LIKELY(column < COLUMNS) ? (rule_set)LOAD_RELAXED(column_rules[column]) : meet(caller);
}

static void *from_backend(size_t size, unsigned flags)
{
    size = max_size(size, MALLOC_ALIGN);
    return flags & BLOCK_ZEROED ? backend.allocate_zeroed(1, size) : backend.allocate(size);
}

/* NULL unless both blocks are small, and the cache can do it all. */
static void *resize_by_column(void *old, size_t size, rule_set libraries, const void *caller)
{
    uintptr_t column = callers_column(caller);
    if (size >= ACQUIRE(routing.ruled_below) || column >= COLUMNS)
        return NULL;
    const struct rule *rule = rules_strongest(&settings.rules, size, 0, libraries);
    return dispatch_resize_by_table(old, size, rule ? rule->align : MALLOC_ALIGN,
                                    callers.plain + column);
}

void *dispatch_for_caller(void *old, size_t size, size_t align, enum entry entry,
                          const void *caller)
{
    unsigned flags = entry == ENTRY_CALLOC || entry == ENTRY_ALIGNED_CALLOC ? BLOCK_ZEROED : 0;
    if (dispatch_announced_entry != 0)
        caller = dispatch_announced_caller;
    entry = dispatch_take_announced_entry(entry);
    rule_set libraries = libraries_of(caller);
    size_t small_below = ACQUIRE(routing.ruled_below);
    void *block = NULL;
    if (old) {
        if (libraries == 0)
            return dispatch_resize_for_others(old, size, align, entry);
        block = align == 0 ? resize_by_column(old, size, libraries, caller) : NULL;
    } else if (align == 0 && size < ACQUIRE(routing.backend_below)) {
        block = from_backend(size, flags);
    } else if (small_below != 0 && (flags == 0 || size < small_below)) {
        /* A bigger block may be zero already, which only the slow path knows. */
        block = ruled_from_cache(size, align, libraries);
        if (block && flags != 0)
            memset(block, 0, size);
    }
    return block ? block : dispatch_serve(old, size, align, flags, entry, libraries);
}

/* Not inlined, so that the fast paths keep their registers. */
static NOINLINE void *malloc_slowly(size_t size, const void *caller)
{
    void *block = callers_pop_medium(size, caller);
    return block ? block : dispatch_for_caller(NULL, size, 0, ENTRY_MALLOC, caller);
}

CACHE_ALIGNED void *callers_malloc(size_t size)
{
    void *block = callers_pop(size, RETURN_ADDRESS());
    return LIKELY(block) ? block : malloc_slowly(size, RETURN_ADDRESS());
}

CACHE_ALIGNED void *callers_malloc_beside_backend(size_t size)
{
    /* No rule matches such a size. */
    if (size < ACQUIRE(routing.backend_below))
        return dispatch_malloc_from_backend(size);
    void *block = callers_pop(size, RETURN_ADDRESS());
    return LIKELY(block) ? block : malloc_slowly(size, RETURN_ADDRESS());
}

void *callers_calloc(size_t count, size_t size)
{
    size_t total = 0;
    if (__builtin_mul_overflow(count, size, &total))
        return standard_fail(ENOMEM);
    void *block = callers_pop(total, RETURN_ADDRESS());
    return LIKELY(block) ? memset(block, 0, total) : standard_calloc_other(total, RETURN_ADDRESS());
}

/* As pop_within. */
ALWAYS_INLINE void *pop_aligned(size_t size, size_t align, const void *caller)
{
    size_t last = (size - 1) | (align - 1);
    size_t small_below = PEEK(routing.ruled_below);
    uintptr_t column = callers_column(caller);
    if (UNLIKELY(column >= COLUMNS))
        return NULL;
    if (LIKELY(last < small_below))
        return pop_for(size, PEEK(callers.aligned[(last | (SMALL_STEP - 1)) + 1 + column]), true);
    if (small_below == 0 || last >= MEDIUM_MAX || align > GRANULE)
        return NULL;
    return pop_for(
        size, PEEK(callers.medium_aligned[align > CACHE_LINE][last / MEDIUM_STEP][column]), false);
}

CACHE_ALIGNED int callers_posix_memalign(void **result, size_t align, size_t size)
{
    if (LIKELY((align & (align - 1)) == 0 && align >= sizeof(void *))) {
        void *block = pop_aligned(size, align, RETURN_ADDRESS());
        if (LIKELY(block)) {
            *result = block;
            return 0;
        }
    }
    return standard_posix_memalign_slowly(result, align, size, RETURN_ADDRESS());
}
