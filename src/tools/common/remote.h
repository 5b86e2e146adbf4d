/* Another process, read through /proc. It is never stopped or signalled. */
#pragma once

#include "base/maps.h"
#include "tools/common/proc.h"

struct remote {
    int pid;
    char name[64];
    uint64_t resident;
    FILE *maps;
    int memory;
};

/* Exits, with the cause, unless the process is running and may be read. */
struct remote remote_open(int pid, bool may_write);

/* False unless all of it could be read, or written. */
bool remote_read(const struct remote *remote, uint64_t address, void *into, size_t size);
bool remote_write(const struct remote *remote, uint64_t address, const void *from, size_t size);

/* Gives the one after `*mapping`, or the first if that is zeroed. False after the last. */
bool remote_next_mapping(const struct remote *remote, struct map_line *mapping);

/* Cuts the text to fit. It is empty if it cannot be read. */
void remote_read_text(const struct remote *remote, const char *address, char *into,
                      size_t capacity);
