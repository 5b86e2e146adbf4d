#include "heap/large/page_settings.h"

#include "heap/pages/account.h"
#include "heap/pages/region.h"

atomic_size_t page_settings_suspect_from = GLIBC_MAPS_FROM;
static atomic_size_t always_from = GLIBC_ALWAYS_MAPS_FROM;

/* A lost update only changes which blocks are checked. */
static void suspect_from(size_t size)
{
    size = max_size(min_size(size, LOAD_RELAXED(always_from)), GLIBC_MAPS_FROM);
    if (size != LOAD_RELAXED(page_settings_suspect_from))
        STORE_RELAXED(page_settings_suspect_from, size);
}

void page_settings_always_check_from(size_t size)
{
    STORE_RELAXED(always_from, min_size(size, LOAD_RELAXED(always_from)));
    suspect_from(LOAD_RELAXED(page_settings_suspect_from));
}

/* As in glibc, freeing a suspect clears all later blocks up to its size. Unlike there, one that had
 * settings makes them suspects again. */
static void note_checked(const struct run *run, bool had_settings)
{
    if (had_settings)
        suspect_from(GLIBC_MAPS_FROM);
    else if (run->size < GLIBC_ALWAYS_MAPS_FROM && !(run->flags & RUN_MOVED))
        suspect_from(max_size(run->size, LOAD_RELAXED(page_settings_suspect_from)));
}

static void withdraw_advice(struct run *run)
{
    region_withdraw_advice(run->region, run->start, run->size);
    run->flags &= (uint8_t)~RUN_ADVISED;
}

static bool spans_mappings(const struct run *run)
{
    return os_settings_differ(run->start, run->size);
}

bool page_settings_are_found(struct run *run)
{
    bool was_advised = run->flags & RUN_ADVISED;
    if (was_advised)
        withdraw_advice(run);
    if (!spans_mappings(run))
        return false;
    if (was_advised || !account_may_advise())
        return true;
    /* Programs such as NumPy ask for huge pages too. That is the one setting which is cheap to end.
     */
    withdraw_advice(run);
    return spans_mappings(run);
}

enum page_outcome page_settings_end(struct run *run, char *start)
{
    if (!(run->flags & RUN_SUSPECT)) {
        if (run->flags & RUN_ADVISED)
            withdraw_advice(run);
        return PAGES_KEPT;
    }
    bool has_settings = page_settings_are_found(run);
    if (start == run->start)
        note_checked(run, has_settings);
    if (!has_settings)
        return PAGES_KEPT;
    size_t size = (size_t)(run_end(run) - start);
    enum page_outcome outcome =
        run->region->is_anonymous ? region_replace(run->region, start, size) : PAGES_KEPT;
    if (outcome == PAGES_KEPT)
        os_reset_settings(start, size);
    /* Its pages may not be readable, so nobody must look into it. */
    run->flags =
        (run->flags & (uint8_t) ~(RUN_FRESH | RUN_ZEROED)) | (outcome == PAGES_LOST ? RUN_LOST : 0);
    return outcome;
}
