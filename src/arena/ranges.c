#include "arena/ranges.h"

#include "base/bits.h"
#include "base/lock.h"
#include "base/os.h"

enum { FIRST_CAPACITY = 64 };

struct entry {
    struct arena_range range;
    uintptr_t reach; /* the highest end so far, which tells a search when to stop */
    size_t handles;
};

/* Sorted by start. A range comes after those that it lies in. */
struct table {
    struct entry *entries;
    size_t count;
    size_t capacity;
};

/* A writer fills the table that is not current, and then raises the version. A reader tries again
 * if the version changed meanwhile, so outgrown entries are never unmapped. */
static struct entry first_entries[2][FIRST_CAPACITY];
static struct table tables[2];
static atomic_size_t version;
static struct lock writing;

atomic_bool ranges_were_used;

/* ---- Writing ---- */

static void append(struct table *table, struct arena_range range, size_t handles)
{
    struct entry *entry = &table->entries[table->count];
    uintptr_t reach = table->count > 0 ? max_size(entry[-1].reach, range.end) : range.end;
    PUBLISH(entry->range.start, range.start);
    PUBLISH(entry->range.end, range.end);
    PUBLISH(entry->range.arena, range.arena);
    PUBLISH(entry->range.functions, range.functions);
    PUBLISH(entry->reach, reach);
    entry->handles = handles;
    PUBLISH(table->count, table->count + 1);
}

/* Empties the next table. NULL if memory ran out. */
static struct table *next_table(size_t capacity)
{
    size_t turn = (version + 1) % 2;
    struct table *table = &tables[turn];
    PUBLISH(table->count, 0);
    if (capacity <= table->capacity)
        return table;
    bool is_first = capacity <= FIRST_CAPACITY;
    capacity = is_first ? FIRST_CAPACITY : 2 * capacity;
    struct entry *entries = is_first ? first_entries[turn] : os_map(capacity * sizeof *entries);
    if (!entries)
        return NULL;
    PUBLISH(table->entries, entries);
    table->capacity = capacity;
    return table;
}

static struct entry *entry_for(const struct arena_range *range)
{
    const struct table *table = &tables[version % 2];
    for (size_t i = 0; i < table->count; i++) {
        if (table->entries[i].range.start == range->start &&
            table->entries[i].range.end == range->end)
            return &table->entries[i];
    }
    return NULL;
}

/* Drops every range that overlaps this one without holding it, and perhaps puts this one in. */
static bool rewrite(const struct arena_range *range, bool adds)
{
    const struct table *old = &tables[version % 2];
    struct table *table = next_table(old->count + adds);
    if (!table)
        return false;
    for (size_t i = 0; i < old->count; i++) {
        const struct arena_range *other = &old->entries[i].range;
        if (adds && other->start >= range->start) {
            append(table, *range, 1);
            adds = false;
        }
        if (other->end <= range->start || other->start >= range->end ||
            (other->start < range->start && other->end >= range->end))
            append(table, *other, old->entries[i].handles);
    }
    if (adds)
        append(table, *range, 1);
    version++;
    return true;
}

bool ranges_add(const struct arena_range *range, bool is_another_handle)
{
    lock_acquire(&writing);
    struct entry *known = is_another_handle ? entry_for(range) : NULL;
    if (known)
        known->handles++;
    bool added = known || rewrite(range, true);
    ranges_were_used = true;
    lock_release(&writing);
    return added;
}

void ranges_remove(const struct arena_range *range)
{
    lock_acquire(&writing);
    struct entry *entry = entry_for(range);
    if (entry && --entry->handles == 0)
        rewrite(range, false);
    lock_release(&writing);
}

void ranges_after_fork_in_child(void)
{
    writing = (struct lock){0};
}

/* ---- Reading ---- */

#define READ(variable) __atomic_load_n(&(variable), __ATOMIC_ACQUIRE)

static bool search(const struct table *table, uintptr_t address, struct arena_range *found)
{
    /* The count first: the entries only ever move to where there is room for more. */
    size_t end = READ(table->count);
    const struct entry *entries = READ(table->entries);
    for (size_t first = 0; first < end;) {
        size_t middle = (first + end) / 2;
        if (READ(entries[middle].range.start) <= address)
            first = middle + 1;
        else
            end = middle;
    }
    while (end-- > 0 && READ(entries[end].reach) > address) {
        const struct arena_range *range = &entries[end].range;
        *found = (struct arena_range){READ(range->start), READ(range->end), READ(range->arena),
                                      READ(range->functions)};
        if (found->end > address)
            return true;
    }
    return false;
}

static bool find(uintptr_t address, struct arena_range *found)
{
    for (;;) {
        size_t seen = version;
        bool is_found = search(&tables[seen % 2], address, found);
        if (LIKELY(version == seen))
            return is_found;
    }
}

/* A range's first byte is no block of its own arena, but may be one of the arena around it. */
bool ranges_find(const void *address, struct arena_range *found)
{
    return find((uintptr_t)address - 1, found) && found->end != (uintptr_t)address;
}

void ranges_forget_memory(const void *block)
{
    struct arena_range range;
    if (find((uintptr_t)block, &range) && range.start == (uintptr_t)block)
        ranges_remove(&range);
}
