#include "tools/profile/snapshot.h"

#include "tools/common/fail.h"

/* The process changes the table as it is read, and may have damaged it. So nothing in it is
 * trusted. */
static bool read_table(struct profile_table *table, const struct remote *remote, uint64_t address)
{
    if (!remote_read(remote, address, table, offsetof(struct profile_table, modules)) ||
        table->version == 0 || table->version > PROFILE_VERSION ||
        table->pointer_size != sizeof(void *))
        return false;
    table->program[sizeof table->program - 1] = '\0';
    table->module_count = (uint32_t)min_size(table->module_count, COUNT_OF(table->modules));
    table->site_count = (uint32_t)min_size(table->site_count, COUNT_OF(table->sites));
    table->stacks_size = min_size((size_t)table->stacks_size, sizeof table->stacks);
    bool is_read = remote_read(remote, address + offsetof(struct profile_table, sites),
                               table->sites, table->site_count * sizeof *table->sites) &&
                   remote_read(remote, address + offsetof(struct profile_table, stacks),
                               table->stacks, (size_t)table->stacks_size) &&
                   remote_read(remote, address + offsetof(struct profile_table, modules),
                               table->modules, table->module_count * sizeof *table->modules);
    for (size_t i = 0; i < table->module_count; i++)
        table->modules[i].path[sizeof table->modules[i].path - 1] = '\0';
    return is_read;
}

static void find_stack(const struct profile_table *table, struct row *row)
{
    uint64_t room =
        row->stack_offset < table->stacks_size ? table->stacks_size - row->stack_offset : 0;
    if (room < sizeof(struct call_stack) || row->stack_offset % sizeof(void *) != 0)
        return;
    const struct call_stack *stack = (const void *)(table->stacks + row->stack_offset);
    if (stack->magic == CALL_STACK_MAGIC && stack->depth <= CALL_STACK_DEPTH &&
        sizeof *stack + stack->depth * sizeof *stack->returns <= room) {
        row->returns = stack->returns;
        row->depth = stack->depth;
    }
}

/* A count that was read in the middle of a change may have gone below zero. */
static uint64_t at_least_zero(uint64_t count)
{
    return count <= INT64_MAX ? count : 0;
}

static uint64_t whole_objects(uint64_t parts)
{
    return (at_least_zero(parts) + PROFILE_OBJECT_PARTS / 2) / PROFILE_OBJECT_PARTS;
}

static struct row row_for(const struct profile_table *table, const struct profile_site *site,
                          bool at_peak)
{
    const uint64_t *in_use =
        at_peak && site->saved_peak == table->peaks ? site->at_peak : site->live;
    double mean_size = (double)site->allocated[VALUE_BYTES] * PROFILE_OBJECT_PARTS /
                       (double)site->allocated[VALUE_OBJECTS];
    struct row row = {.stack_offset = site->stack,
                      .block_size = mean_size < (double)INT64_MAX ? (uint64_t)(mean_size + 0.5) : 0,
                      .alignment = UINT64_C(1) << site->align_log % 63,
                      .values = {whole_objects(site->allocated[VALUE_OBJECTS]),
                                 at_least_zero(site->allocated[VALUE_BYTES]),
                                 whole_objects(in_use[VALUE_OBJECTS]),
                                 at_least_zero(in_use[VALUE_BYTES]),
                                 at_least_zero(in_use[VALUE_PADDING])}};
    find_stack(table, &row);
    return row;
}

static bool keep_only_recent(struct profile_table *table, const struct remote *remote,
                             uint64_t address, const struct profile_table *since)
{
    if (!remote_read(remote, address + offsetof(struct profile_table, recent), table->recent,
                     table->site_count * sizeof *table->recent))
        return false;
    for (size_t i = 0; i < table->site_count; i++) {
        for (size_t value = 0; value < PROFILE_VALUES; value++) {
            table->sites[i].allocated[value] -= since->sites[i].allocated[value];
            table->sites[i].live[value] = table->recent[i][value];
        }
    }
    return true;
}

void snapshot_clear(struct snapshot *snapshot)
{
    free(snapshot->table);
    free(snapshot->rows);
    *snapshot = (struct snapshot){0};
}

bool snapshot_read(struct snapshot *snapshot, const struct remote *remote, uint64_t address,
                   bool at_peak, const struct profile_table *since)
{
    struct profile_table *table = or_give_up(calloc(1, sizeof *table));
    if (!read_table(table, remote, address) ||
        (since && !keep_only_recent(table, remote, address, since))) {
        free(table);
        return false;
    }
    snapshot_clear(snapshot);
    struct row *rows = or_give_up(calloc(table->site_count + 1, sizeof *rows));
    *snapshot = (struct snapshot){.table = table, .rows = rows};
    for (size_t i = 0; i < table->site_count; i++) {
        if (table->sites[i].allocated[VALUE_OBJECTS] == 0)
            continue;
        struct row *row = &rows[snapshot->row_count++];
        *row = row_for(table, &table->sites[i], at_peak);
        for (size_t column = 0; column < COLUMNS; column++)
            snapshot->totals[column] += row->values[column];
    }
    return true;
}
