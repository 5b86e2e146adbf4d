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

/* Until this is done, other threads read CLASS_NONE and take the slow path. */
static void fill_column(size_t column, rule_set libraries)
{
    for (size_t end = 0; end <= SMALL_MAX && !settings.passthrough; end += SMALL_STEP) {
        if (settings.backend_below == 0 || end >= settings.backend_below + SMALL_STEP - 1)
            POKE(callers.plain[end + column], classes_for_small_step(end, true, libraries));
        POKE(callers.aligned[end + column], classes_for_small_step(end, false, libraries));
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
    return dispatch_for_caller(NULL, size, 0, ENTRY_MALLOC, caller);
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

CACHE_ALIGNED int callers_posix_memalign(void **result, size_t align, size_t size)
{
    if (LIKELY((align & (align - 1)) == 0 && align >= sizeof(void *))) {
        /* Size 0 wraps, and so takes the slow path. */
        size_t last = (size - 1) | (align - 1);
        uintptr_t column = callers_column(RETURN_ADDRESS());
        if (LIKELY(last < PEEK(routing.ruled_below)) && LIKELY(column < COLUMNS)) {
            const uint8_t *row = &callers.aligned[(last | (SMALL_STEP - 1)) + 1];
            void *block = pop_for(size, PEEK(row[column]), true);
            if (LIKELY(block)) {
                *result = block;
                return 0;
            }
        }
    }
    return standard_posix_memalign_slowly(result, align, size, RETURN_ADDRESS());
}
