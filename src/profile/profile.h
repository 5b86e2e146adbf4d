/* The sampling heap profiler: whether it is on, and what the slow path tells it. */
#pragma once

#include "profile/chance.h"
#include "profile/samples.h"

extern HIDDEN struct profile_control profile_control;

ALWAYS_INLINE bool profile_is_on(void)
{
    uint32_t state = ACQUIRE(profile_control.state);
    return state == PROFILE_ON_LEASE || state == PROFILE_ALWAYS;
}

/* Turns the profiler on permanently if the settings ask for it. `gates` is the memory that
 * aligned-run --heap may zero to force the slow path. */
void profile_start(void *gates, size_t gates_size);

/* Handles a request from aligned-run --heap, or an expired lease. True if the gates must be
 * recomputed. */
bool profile_poll_control(void);

/* The mean number of bytes between two samples. */
size_t profile_interval(void);

/* Fills in the sample's site, generation and lease, and counts it. False if the table of live
 * samples has no room for it. */
bool profile_add(const void *block, struct sample sample, size_t align, const void *caller);

/* Takes a sample that samples_find gave. Returns a copy, which profile_restore can put back. */
struct sample profile_remove(const struct sample *found);
void profile_restore(const void *block, const struct sample *sample);

/* For a block that was resized in place. */
void profile_resize(const struct sample *found, size_t size, size_t padding);

/* Whether the sample is in the present counts, and not left from an earlier lease. */
bool profile_is_current_sample(const struct sample *sample);

void profile_after_fork_in_child(void);
