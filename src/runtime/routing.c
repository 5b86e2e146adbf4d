#include "runtime/routing.h"

#include "backend/backend.h"
#include "base/lock.h"
#include "heap/heap.h"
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

/* A rule that begins inside a step applies to the whole step: more alignment is never wrong. */
static uint8_t class_for_step(size_t step_end, size_t align)
{
    if (config_wants_huge_pages(&settings, step_end))
        return CLASS_NONE;
    return (uint8_t)size_class_for(max_size(step_end, 1),
                                   rules_owed(&settings.rules, step_end, align));
}

static void fill_classes(void)
{
    for (size_t step = 0; step < COUNT_OF(routing.small); step++) {
        /* A rule may lift a small size into a medium class, whose blocks are marked differently. */
        uint8_t size_class = class_for_step(step * SMALL_STEP, 0);
        POKE(routing.small[step], size_class_is_small(size_class) ? size_class : CLASS_NONE);
    }
    for (size_t step = SMALL_MAX / MEDIUM_STEP; step < COUNT_OF(routing.medium[0]); step++) {
        size_t end = (step + 1) * MEDIUM_STEP;
        POKE(routing.medium[0][step], class_for_step(end, 0));
        POKE(routing.medium[1][step], class_for_step(end, 2 * (size_t)CACHE_LINE));
    }
    size_t align = rules_owed(&settings.rules, 0, 0);
    bool is_uniform = align == rules_owed(&settings.rules, SIZE_MAX, 0) && settings.huge_from == 0;
    routing.uniform_align = is_uniform ? align : 0;
}

static const struct mode *choose_mode(void)
{
    const struct mode *mode = settings.passthrough ? &passthrough_mode : &normal_mode;
    if (settings.exact)
        mode = settings.diagnose ? &tracked_mode : &exact_mode;
    else if (state.perturbs)
        mode = perturbed_mode_around(mode);
    return routing.is_counting ? counted_mode_around(mode) : mode;
}

static void open_heap_paths(bool is_open)
{
    size_t small = is_open && settings.backend_below == 0 ? SMALL_MAX + 1 : 0;
    size_t window = is_open ? LEAF_GRANULES : 0;
    POKE(routing.malloc_below, small);
    POKE(routing.new_below, state.owns_operators ? small : 0);
    PUBLISH(routing.aligned_below, is_open ? SMALL_MAX : 0);
    PUBLISH(routing.medium_below, is_open ? MEDIUM_MAX : 0);
    POKE(routing.free_window, window);
    POKE(routing.delete_window, state.owns_operators ? window : 0);

    bool is_direct = state.has_own_heap || (is_open && state.owns_operators);
    PUBLISH(routing.direct_below, is_direct ? SMALL_MAX : 0);
    PUBLISH(routing.direct_medium_below, is_direct ? MEDIUM_MAX : 0);
    PUBLISH(routing.direct_window, is_direct ? LEAF_GRANULES : 0);
}

static void open_backend_paths(bool is_open, bool may_jump)
{
    size_t below = is_open ? min_size(settings.backend_below, HEAP_REQUEST_MAX) : 0;
    PUBLISH(routing.backend_below, below);
    PUBLISH(routing.jump_below, may_jump ? below : 0);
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
    routing.names_entries = settings.diagnose || routing.is_counting;
    PUBLISH(routing.only_counts,
            routing.is_counting && !sees_every_call && !settings.passthrough && !reserve_is_used());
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
    fill_classes();
    state.has_own_heap = true;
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
