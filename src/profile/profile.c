#include "profile/profile.h"

#include "base/lock.h"
#include "base/message.h"
#include "base/os.h"
#include "config/config.h"
#include "profile/sites.h"
#include "profile/storage.h"

struct profile_control profile_control = {.version = PROFILE_VERSION};

static struct profile_table *table;
static uint16_t generation;
static struct lock switching;

size_t profile_interval(void)
{
    return settings.profile_interval != 0 ? settings.profile_interval : PROFILE_INTERVAL_DEFAULT;
}

/* Starts the counts from zero. Returns `wanted`, or PROFILE_OUT_OF_MEMORY. */
static enum profile_state begin_counts(enum profile_state wanted)
{
    POKE(generation, (uint16_t)(generation + 1));
    if (profile_control.table) {
        sites_clear();
        return wanted;
    }
    table = table ? table : storage_map();
    if (!table || !samples_start() || !sites_start(table, profile_interval()))
        return PROFILE_OUT_OF_MEMORY;
    profile_control.table = table;
    return wanted;
}

void profile_start(void *gates, size_t gates_size)
{
    profile_control.gates = gates;
    profile_control.gates_size = gates_size;
    if (settings.profile_interval == 0)
        return;
    storage_note_file();
    profile_control.state = begin_counts(PROFILE_ALWAYS);
    if (!profile_is_on())
        message_warn("ignoring ALIGNED_PROFILE: there is no memory for its tables");
}

static bool lease_has_ended(void)
{
    uint64_t left = PEEK(profile_control.lease_end) - clock_milliseconds(CLOCK_REALTIME_COARSE);
    /* `left` wraps around once the lease has expired. It is also too big if the clock was set
     * back. */
    return left > 10 * PROFILE_LEASE_MS;
}

bool profile_poll_control(void)
{
    bool is_due = PEEK(profile_control.has_request) ||
                  (PEEK(profile_control.state) == PROFILE_ON_LEASE && lease_has_ended());
    if (!is_due || !lock_try(&switching))
        return false;
    __atomic_store_n(&profile_control.has_request, 0, __ATOMIC_SEQ_CST);
    uint64_t lease = PEEK(profile_control.lease);
    if (profile_control.state != PROFILE_ALWAYS) {
        enum profile_state state = lease_has_ended() ? PROFILE_OFF : PROFILE_ON_LEASE;
        if (state == PROFILE_ON_LEASE && (lease != profile_control.lease_taken || !profile_is_on()))
            state = begin_counts(state);
        PUBLISH(profile_control.state, state);
    } else if (lease != profile_control.lease_taken) {
        sites_begin_recent();
    }
    profile_control.lease_taken = lease;
    lock_release(&switching);
    return true;
}

bool profile_add(const void *block, struct sample sample, size_t align, const void *caller)
{
    /* A sample of an earlier lease may have been freed unseen. */
    const struct sample *stale = samples_find(block);
    if (stale)
        profile_remove(stale);
    sample.site = sites_current(sample.size, align, caller);
    sample.generation = PEEK(generation);
    sample.lease = sites_lease();
    bool has_room = samples_add(block, &sample);
    (has_room ? sites_add : sites_add_dropped)(&sample);
    return has_room;
}

bool profile_is_current_sample(const struct sample *sample)
{
    return sample->generation == PEEK(generation) && profile_is_on();
}

struct sample profile_remove(const struct sample *found)
{
    struct sample sample = *found;
    samples_remove(found);
    if (profile_is_current_sample(&sample))
        sites_subtract(&sample);
    return sample;
}

void profile_resize(const struct sample *found, size_t size, size_t padding)
{
    struct sample resized = *found;
    resized.size = size;
    resized.padding = padding;
    if (profile_is_current_sample(found))
        sites_resize(found, &resized);
    *(struct sample *)found = resized;
}

void profile_restore(const void *block, const struct sample *sample)
{
    if (samples_add(block, sample) && profile_is_current_sample(sample))
        sites_restore(sample);
}

void profile_after_fork_in_child(void)
{
    switching = (struct lock){0};
    chance_after_fork_in_child();
    /* The parent kept changing the shared table while the child copied it. So rebuild the counts
     * from the live samples, which are private to the child. */
    if (table && storage_after_fork_in_child(table)) {
        sites_forget_stacks();
        sites_clear();
        samples_visit(sites_add);
    }
}
