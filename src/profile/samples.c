/* A few hash tables, each bigger than the one before. A block goes into the first that has room in
 * its bucket, so few samples touch few pages. */
#include "profile/samples.h"

#include "base/os.h"

enum { WAYS = 8, LEVELS = 4, FIRST_BUCKETS = 128, GROWTH_LOG = 3 };

struct entry {
    struct sample sample; /* first, so that its address is the entry's */
    const void *block;
};

static struct entry *entries;
static size_t levels_used;

/* Where this level starts, in buckets. */
static size_t buckets_before(size_t level)
{
    return (((size_t)FIRST_BUCKETS << (GROWTH_LOG * level)) - FIRST_BUCKETS) /
           ((1 << GROWTH_LOG) - 1);
}

static struct entry *bucket_for(const void *block, size_t level)
{
    size_t hash = (size_t)(scramble((uintptr_t)block + level) >> 32);
    return &entries[(buckets_before(level) +
                     (hash & (((size_t)FIRST_BUCKETS << (GROWTH_LOG * level)) - 1))) *
                    WAYS];
}

bool samples_start(void)
{
    if (!entries)
        entries = os_map(buckets_before(LEVELS) * WAYS * sizeof *entries);
    return entries != NULL;
}

bool samples_add(const void *block, const struct sample *sample)
{
    for (size_t level = 0; level < LEVELS; level++) {
        for (size_t used = ACQUIRE(levels_used); used <= level;)
            used += __atomic_compare_exchange_n(&levels_used, &used, used + 1, false,
                                                __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
        struct entry *bucket = bucket_for(block, level);
        for (struct entry *entry = bucket; entry < bucket + WAYS; entry++) {
            const void *none = NULL;
            if (!PEEK(entry->block) &&
                __atomic_compare_exchange_n(&entry->block, &none, block, false, __ATOMIC_ACQUIRE,
                                            __ATOMIC_RELAXED)) {
                entry->sample = *sample;
                return true;
            }
        }
    }
    return false;
}

const struct sample *samples_find(const void *block)
{
    for (size_t level = 0; level < ACQUIRE(levels_used); level++) {
        const struct entry *bucket = bucket_for(block, level);
        for (const struct entry *entry = bucket; entry < bucket + WAYS; entry++) {
            if (PEEK(entry->block) == block)
                return &entry->sample;
        }
    }
    return NULL;
}

void samples_remove(const struct sample *found)
{
    PUBLISH(((struct entry *)found)->block, NULL);
}

void samples_visit(void (*visit)(const struct sample *sample))
{
    for (size_t i = 0; i < buckets_before(levels_used) * WAYS; i++) {
        /* Another thread may have been filling the entry in. */
        if (entries[i].block && entries[i].sample.sampled_size != 0)
            visit(&entries[i].sample);
    }
}
