#include "dispatch/routing.h"

#include "backend/backend.h"
#include "base/lock.h"
#include "dispatch/callers.h"
#include "dispatch/reserve.h"
#include "heap/fast.h"
#include "modes/padded.h"
#include "modes/tracked/tracked.h"
#include "profile/profile.h"

CACHE_ALIGNED struct routing routing;

static struct lock lock;

enum opening { OPEN_TO_FREES = 1, OPEN_TO_ALLOCATIONS = 2, OPEN_WHILE_SAMPLING = 4 };

static void set_gate(struct gate *gate, unsigned opening, unsigned facts)
{
    bool by_size = !rules_have_libraries(&settings.rules);
    bool allocates = opening & OPEN_TO_ALLOCATIONS;
    size_t plain = by_size && settings.backend_below == 0 ? SMALL_MAX + 1 : 0;
    PUBLISH(gate->plain, allocates ? plain : 0);
    PUBLISH(gate->small, allocates && by_size ? SMALL_MAX : 0);
    PUBLISH(gate->medium, allocates && by_size ? MEDIUM_MAX : 0);
    /* The fast path gives all large blocks the same alignment. If that would be a big one, leave
     * them to the slow path, which applies it only to the sizes that its rule covers. */
    bool is_uniform = by_size && PEEK(columns[0].large_align) <= STAGGER_PERIOD;
    PUBLISH(gate->large, allocates && is_uniform ? HEAP_REQUEST_MAX / 4 : 0);
    /* If another library wraps malloc, the return address is the wrapper's and not the caller's. */
    PUBLISH(gate->by_site, allocates && (by_size || (facts & FACT_IN_FRONT)) ? MEDIUM_MAX : 0);
    PUBLISH(gate->sampled, opening & OPEN_WHILE_SAMPLING ? plain : 0);
    PUBLISH(gate->frees, opening & OPEN_TO_FREES ? PAGE_MAP_LEAVES : 0);
}

static const struct mode *mode_for_settings(void)
{
    if (settings.diagnose)
        return &tracked_mode;
    return settings.exact || rules_have_offsets(&settings.rules) ? &padded_mode : &normal_mode;
}

/* The backend's bounds must be in place before the gates open, or the heap would take its calls. */
static void route_to_backend(unsigned facts, bool is_plain_mode)
{
    bool is_fast = is_plain_mode && !(facts & FACT_COUNTS);
    size_t below = is_plain_mode ? min_size(settings.backend_below, HEAP_REQUEST_MAX) : 0;
    PUBLISH(routing.backend_below, routing.counts_calls ? 0 : below);
    PUBLISH(routing.counted_backend_below, below);
    /* The profiler must see the frees of its samples. */
    bool has_blocks = (settings.passthrough || settings.backend_below != 0) && !profile_is_on();
    bool can_tell = !(facts & FACT_HAS_ARENAS) && !reserve_is_used();
    PUBLISH(routing.backend_free, is_fast && has_blocks && can_tell ? backend.release : NULL);
    PUBLISH(routing.free_jump, facts & FACT_HEAP_IS_USED ? NULL : routing.backend_free);
}

static void follow(unsigned facts)
{
    /* Exact and perturbed blocks never come straight from a cache or from the backend. */
    bool is_plain_mode = !settings.exact && PEEK(perturb_byte) == 0;
    bool counts = facts & FACT_COUNTS;
    bool uses_cache = is_plain_mode && (facts & FACT_HEAP_IS_USED) && !settings.passthrough;
    bool is_unwrapped = (facts & FACT_IN_FRONT) && (facts & FACT_OWNS_OPERATORS);
    unsigned wide_open = OPEN_TO_FREES | OPEN_TO_ALLOCATIONS;
    unsigned opening = profile_is_on() ? OPEN_TO_FREES | OPEN_WHILE_SAMPLING : wide_open;
    opening = uses_cache && !counts ? opening : 0;

    POKE(routing.counts_calls, counts || profile_is_on());
    POKE(routing.ignores_callers,
         is_plain_mode && !counts && !rules_have_libraries(&settings.rules));
    bool is_direct =
        opening == wide_open && !(facts & FACT_HAS_ARENAS) && !rules_have_offsets(&settings.rules);
    POKE(routing.frees_reach_heap, is_direct);
    POKE(routing.classes_give_sizes, is_direct && !(facts & FACT_HAS_SAMPLES));
    routing.mode = mode_for_settings();
    route_to_backend(facts, is_plain_mode);
    set_gate(&routing.standard, opening, facts);
    set_gate(&routing.unwrapped, is_unwrapped ? opening : 0, facts);
    if (facts & FACT_HAS_OWN_HEAP)
        set_gate(&routing.main_arena, is_plain_mode ? wide_open : 0, facts);
    else
        set_gate(&routing.main_arena, is_unwrapped ? opening : 0, facts);
    set_gate(&routing.counted, uses_cache && routing.counts_calls ? wide_open : 0, facts);
}

void routing_add_facts(unsigned facts)
{
    lock_acquire(&lock);
    facts |= routing.facts;
    if (facts & FACT_STARTED)
        follow(facts);
    PUBLISH(routing.facts, facts);
    lock_release(&lock);
}

void routing_after_fork_in_child(void)
{
    if (lock_is_held(&lock)) {
        lock = (struct lock){0};
        routing_add_facts(0);
    }
}
