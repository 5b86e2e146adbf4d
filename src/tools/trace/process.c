#include "process.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>

bool process_read(pid_t thread, uintptr_t address, void *buffer, size_t size)
{
    struct iovec ours = {buffer, size};
    struct iovec theirs = {(void *)address, size};
    return process_vm_readv(thread, &ours, 1, &theirs, 1, 0) == (ssize_t)size;
}

void process_write(pid_t thread, uintptr_t address, const void *buffer, size_t size)
{
    struct iovec ours = {(void *)buffer, size};
    struct iovec theirs = {(void *)address, size};
    process_vm_writev(thread, &ours, 1, &theirs, 1, 0);
}

int process_open(pid_t thread, const char *name, int flags)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", thread, name);
    return open(path, flags | O_CLOEXEC | O_NOCTTY);
}

struct mapping process_mapping(pid_t thread, uintptr_t address)
{
    struct mapping found = {0};
    FILE *maps = fdopen(process_open(thread, "maps", O_RDONLY), "r");
    char *line = NULL;
    for (size_t capacity = 0; maps && !found.end && getline(&line, &capacity, maps) > 0;) {
        char *rest = NULL;
        uintptr_t start = strtoul(line, &rest, 16);
        uintptr_t end = strtoul(rest + 1, &rest, 16);
        if (start <= address && address < end)
            found = (struct mapping){start, end, rest[1] == 'r', strstr(rest, " [stack]") != NULL,
                                     strchr(rest, '/') != NULL};
    }
    free(line);
    if (maps)
        fclose(maps);
    return found;
}

static bool read_stack_head(pid_t thread, const struct call_stack *stack, struct call_stack *head)
{
    return process_read(thread, (uintptr_t)stack, head, sizeof *head) &&
           head->magic == CALL_STACK_MAGIC && head->depth <= CALL_STACK_DEPTH;
}

size_t process_call_stack(pid_t thread, const struct call_stack *stack,
                          uintptr_t returns[CALL_STACK_DEPTH])
{
    struct call_stack head;
    bool readable =
        read_stack_head(thread, stack, &head) &&
        process_read(thread, (uintptr_t)stack + sizeof head, returns, head.depth * sizeof *returns);
    return readable ? head.depth : 0;
}

struct block_record process_block(pid_t thread, uintptr_t address)
{
    static const struct block_record none;
    /* One page at a time, until the nearest header or the first page that is not there. */
    struct block_header page[4 * KIB / sizeof(struct block_header)];
    for (uintptr_t start = round_down(address, sizeof page);
         process_read(thread, start, page, sizeof page); start -= sizeof page) {
        for (size_t i = sizeof page / sizeof *page; i-- > 0;) {
            uintptr_t block = start + (i + 1) * sizeof *page;
            struct block_record record;
            struct call_stack head;
            if (block <= address && header_decode(page[i], block, &record) &&
                read_stack_head(thread, record.allocated_at, &head))
                return address - block < max_size(record.size, 1) ? record : none;
        }
    }
    return none;
}
