/* Advice, protection and locks that a program leaves on the pages of a block when it frees it.
 *
 * On glibc they end with the block if that has a mapping of its own. Finding them takes a system
 * call, so only such blocks are *suspect*. The run of a suspect ends in a sentinel page that the
 * program never gets: if that and the block are not one mapping, the block has settings. */
#pragma once

#include "base/os.h"
#include "heap/pages/run.h"
#include "heap/policy.h"

/* From now on every block of this size or more is suspect, as with M_MMAP_THRESHOLD. */
void page_settings_always_check_from(size_t size);

extern HIDDEN atomic_size_t page_settings_suspect_from;

/* Ask when the block is allocated, or grows. */
static inline bool page_settings_are_suspect(size_t size)
{
    return size >= LOAD_RELAXED(page_settings_suspect_from);
}

static inline size_t page_settings_sentinel_size(const struct run *run)
{
    return UNLIKELY(run->flags & RUN_SUSPECT) ? os_page_size() : 0;
}

/* These two are for the holder of the run, without the lock. They end the advice for huge pages. */

/* Whether the run is known to have other settings. */
bool page_settings_are_found(struct run *run);

/* Ends the settings of the run from here on. That may cost the contents of those pages. */
enum page_outcome page_settings_end(struct run *run, char *start);
