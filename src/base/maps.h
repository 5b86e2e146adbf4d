/* Reads /proc/PID/maps. It uses stdio, so code inside malloc has base/loaded/mapped_file.h instead.
 */
#pragma once

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>

struct map_line {
    uint64_t start;
    uint64_t end;
    uint64_t offset;
    uint64_t inode;
    char permissions[8];
    char device[16];
    char path[4096]; /* empty if it has none */
};

/* False after the last line. */
static inline bool maps_read_line(FILE *maps, struct map_line *line)
{
    char text[sizeof *line + 128];
    while (fgets(text, sizeof text, maps)) {
        line->path[0] = '\0';
        // NOLINTNEXTLINE(cert-err34-c): the kernel's numbers fit
        if (sscanf(text, "%" SCNx64 "-%" SCNx64 " %7s %" SCNx64 " %15s %" SCNu64 " %4095[^\n]",
                   &line->start, &line->end, line->permissions, &line->offset, line->device,
                   &line->inode, line->path) >= 6)
            return true;
    }
    return false;
}
