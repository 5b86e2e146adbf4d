#include "tools/trace/ptrace/process.h"

#include "base/maps.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Through /proc, as some containers allow ptrace but not process_vm_readv. */
bool process_read(pid_t thread, uintptr_t address, void *buffer, size_t size)
{
    int memory = proc_open(thread, "mem", O_RDONLY);
    bool is_whole = pread(memory, buffer, size, (off_t)address) == (ssize_t)size;
    close(memory);
    return is_whole;
}

bool process_write(pid_t thread, uintptr_t address, const void *buffer, size_t size)
{
    int memory = proc_open(thread, "mem", O_WRONLY);
    bool is_whole = pwrite(memory, buffer, size, (off_t)address) == (ssize_t)size;
    close(memory);
    return is_whole;
}

struct mapping process_mapping(pid_t thread, uintptr_t address)
{
    struct mapping found = {0};
    FILE *maps = fdopen(proc_open(thread, "maps", O_RDONLY), "r");
    uintptr_t readable_from = 0;
    uintptr_t readable_to = 0;
    for (struct map_line line; maps && !found.end && maps_read_line(maps, &line);) {
        bool is_readable = line.permissions[0] == 'r';
        readable_from = line.start == readable_to ? readable_from : (uintptr_t)line.start;
        readable_to = is_readable ? (uintptr_t)line.end : 0;
        if (line.start <= address && address < line.end)
            found = (struct mapping){(uintptr_t)line.start,
                                     (uintptr_t)line.end,
                                     readable_from,
                                     is_readable,
                                     strcmp(line.path, "[stack]") == 0,
                                     line.path[0] == '/'};
    }
    if (maps)
        fclose(maps);
    return found;
}

static bool read_stack_head(pid_t thread, const struct call_stack *stack, struct call_stack *head)
{
    return process_read(thread, (uintptr_t)stack, head, sizeof *head) &&
           head->magic == CALL_STACK_MAGIC && head->depth <= CALL_STACK_DEPTH;
}

struct recorded_stack process_call_stack(pid_t thread, const struct call_stack *stack)
{
    struct recorded_stack recorded = {0};
    struct call_stack head;
    if (read_stack_head(thread, stack, &head) &&
        process_read(thread, (uintptr_t)stack + sizeof head, recorded.returns,
                     head.depth * sizeof *recorded.returns)) {
        recorded.depth = head.depth;
        recorded.odd_alignment = head.odd_alignment;
    }
    return recorded;
}

static bool is_live(pid_t thread, struct block_header header, uintptr_t block,
                    struct block_record *record)
{
    struct call_stack head;
    return header_decode(header, block, record) &&
           read_stack_head(thread, record->allocated_at, &head);
}

static bool holds(const struct block_record *record, uintptr_t address)
{
    return address - record->block < max_size(record->size, 1);
}

/* Looks for the nearest header from `end` down to `start`, a multiple of its size. */
static bool search(pid_t thread, uintptr_t start, uintptr_t end, struct block_record *record)
{
    static struct block_header headers[64 * KIB / sizeof(struct block_header)];
    for (end = round_down(end, sizeof *headers); end > start;) {
        size_t size = min_size(end - start, sizeof headers);
        end -= size;
        if (!process_read(thread, end, headers, size))
            return false;
        for (size_t i = size / sizeof *headers; i-- > 0;) {
            if (is_live(thread, headers[i], end + (i + 1) * sizeof *headers, record))
                return true;
        }
    }
    return false;
}

struct block_record process_block(pid_t thread, uintptr_t address)
{
    /* A search through a big block takes long, and a loop faults in the same few again and again.
     */
    static struct block_record recent[16];
    static size_t additions;
    struct block_record record;
    for (size_t i = 0; i < COUNT_OF(recent); i++) {
        struct block_header header;
        if (holds(&recent[i], address) &&
            process_read(thread, recent[i].block - sizeof header, &header, sizeof header) &&
            is_live(thread, header, recent[i].block, &record) && holds(&record, address))
            return record;
    }
    uintptr_t page = round_down(address, 4 * KIB);
    if (search(thread, page, address, &record))
        return holds(&record, address) ? record : (struct block_record){0};
    struct mapping mapping = process_mapping(thread, address);
    if (!mapping.is_accessible || !search(thread, mapping.readable_from, page, &record) ||
        !holds(&record, address))
        return (struct block_record){0};
    return recent[additions++ % COUNT_OF(recent)] = record;
}
