#include "runtime/routing.h"

#include "backend/backend.h"
#include "base/lock.h"
#include "heap/heap.h"
#include "modes/shifted.h"
#include "runtime/reserve.h"

CACHE_ALIGNED struct routing routing;

/* What the bounds and the mode follow from, besides the settings. */
static struct {
    struct lock lock;
    bool owns_operators;
    bool perturbs;
    bool has_own_heap;
    bool has_arenas;
    atomic_bool heap_is_used;
} state;

static void fill_tables(struct class_tables *tables, bool is_plain)
{
    for (size_t step = 0; step < COUNT_OF(tables->small); step++)
        POKE(tables->small[step], classes_for_small_step(step * SMALL_STEP, is_plain, 0));
    for (size_t step = SMALL_MAX / MEDIUM_STEP; step < COUNT_OF(tables->medium[0]); step++) {
        size_t end = (step + 1) * MEDIUM_STEP;
        for (size_t row = 0; row < COUNT_OF(tables->medium); row++)
            POKE(tables->medium[row][step], classes_for_medium_step(end, is_plain, row == 1, 0));
    }
}

/* Byte by byte, because a thread's first call may already be reading the tables. */
static void copy_tables(struct class_tables *to, const struct class_tables *from)
{
    for (size_t i = 0; i < sizeof *to; i++)
        POKE(((uint8_t *)to)[i], ((const uint8_t *)from)[i]);
}

static void fill_classes(void)
{
    fill_tables(&routing.plain, true);
    /* Without rules the two are equal, and start-up is quicker for a copy. */
    if (settings.rules.count == 0 && !state.has_own_heap)
        copy_tables(&routing.aligned, &routing.plain);
    else
        fill_tables(&routing.aligned, false);
    routing.uniform_align = classes_uniform_align();
}

static const struct mode *choose_mode(void)
{
    const struct mode *mode = settings.passthrough ? &passthrough_mode : &normal_mode;
    if (settings.exact)
        mode = settings.diagnose ? &tracked_mode : &exact_mode;
    else if (state.perturbs)
        mode = perturbed_mode_around(mode);
    if (!settings.exact && rules_have_offsets(&settings.rules))
        mode = shifted_mode_around(mode);
    return routing.is_counting ? counted_mode_around(mode) : mode;
}

static void open_heap_paths(bool is_open)
{
    bool has_offsets = rules_have_offsets(&settings.rules);
    bool by_size = is_open && routing.ignores_callers;
    size_t small = by_size && settings.backend_below == 0 ? SMALL_MAX + 1 : 0;
    size_t window = is_open ? LEAF_GRANULES : 0;
    POKE(routing.malloc_below, small);
    POKE(routing.new_below, state.owns_operators ? small : 0);
    PUBLISH(routing.aligned_below, by_size ? SMALL_MAX : 0);
    PUBLISH(routing.medium_below, by_size ? MEDIUM_MAX : 0);
    PUBLISH(routing.ruled_below, is_open && (has_offsets || !by_size) ? SMALL_MAX : 0);
    POKE(routing.free_window, window);
    POKE(routing.delete_window, state.owns_operators ? window : 0);
    POKE(routing.classes_give_sizes, !state.has_arenas && is_open && !has_offsets);

    bool is_direct = state.has_own_heap || (is_open && state.owns_operators);
    PUBLISH(routing.direct_below, is_direct && routing.ignores_callers ? SMALL_MAX : 0);
    PUBLISH(routing.direct_medium_below, is_direct && routing.ignores_callers ? MEDIUM_MAX : 0);
    PUBLISH(routing.direct_window, is_direct ? LEAF_GRANULES : 0);
}

static void open_backend_paths(bool is_open, bool may_jump)
{
    size_t below = is_open ? min_size(settings.backend_below, HEAP_REQUEST_MAX) : 0;
    PUBLISH(routing.backend_below, below);
    PUBLISH(routing.jump_below, may_jump && routing.ignores_callers ? below : 0);
    free_function *release = is_open && !state.has_arenas ? backend.release : NULL;
    PUBLISH(routing.free_jump, may_jump ? release : NULL);
    routing.backend_free = release;
}

/* With the lock held. */
static void update(bool heap_is_used)
{
    bool sees_every_call = settings.exact || state.perturbs;
    bool is_open = !sees_every_call && !routing.is_counting;
    bool uses_backend = settings.backend_below != 0 || settings.passthrough;
    routing.names_entries = settings.diagnose || routing.is_counting || !routing.ignores_callers;
    PUBLISH(routing.only_counts,
            routing.is_counting && !sees_every_call && !settings.passthrough && !reserve_is_used());
    PUBLISH(routing.has_no_detour, routing.ignores_callers && !routing.only_counts);
    routing.mode = choose_mode();
    /* Only the slow path can tell the reserve's blocks from the backend's. */
    open_backend_paths(is_open && uses_backend && !reserve_is_used(), !heap_is_used);
    open_heap_paths(is_open && heap_is_used && !state.has_own_heap);
    state.heap_is_used = heap_is_used;
}

static void update_now(bool heap_is_used)
{
    lock_acquire(&state.lock);
    update(heap_is_used || state.heap_is_used);
    lock_release(&state.lock);
}

void routing_start(bool owns_operators)
{
    state.owns_operators = owns_operators;
    routing.is_counting = settings.report;
    POKE(routing.ignores_callers, !rules_have_libraries(&settings.rules));
    if (!settings.passthrough)
        fill_classes();
    update_now(false);
}

void routing_note_heap_use(void)
{
    if (UNLIKELY(!state.heap_is_used) && heap_is_in_use())
        update_now(true);
}

void routing_note_arenas(void)
{
    lock_acquire(&state.lock);
    state.has_arenas = true;
    if (routing_mode())
        update(state.heap_is_used);
    lock_release(&state.lock);
}

void routing_open_own_heap(void)
{
    lock_acquire(&state.lock);
    state.has_own_heap = true;
    fill_classes();
    update(state.heap_is_used);
    lock_release(&state.lock);
}

void routing_start_counting(void)
{
    if (!atomic_exchange(&routing.is_counting, true))
        update_now(false);
}

void routing_perturb(unsigned char byte)
{
    POKE(perturb_byte, byte);
    lock_acquire(&state.lock);
    state.perturbs = byte != 0;
    if (routing_mode())
        update(state.heap_is_used);
    lock_release(&state.lock);
}

void routing_after_fork_in_child(void)
{
    if (lock_is_held(&state.lock)) {
        state.lock = (struct lock){0};
        update_now(heap_is_in_use());
    }
}
