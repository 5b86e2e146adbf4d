/* Writes a new file with O_DIRECT and reads it back, in buffers that are never swapped out.
 *
 *     cc direct_io_locked.c $(pkg-config --cflags --libs libaligned) -o direct_io_locked
 *     ./direct_io_locked data.bin
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* for O_DIRECT */
#endif
#include <aligned_arena.h>

#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* The address, the length and the file offset must all be multiples of the device's block size. */
enum { BLOCK_SIZE = 4096, LENGTH = 16 * BLOCK_SIZE };

int main(int argc, char **argv)
{
    if (argc != 2)
        errx(2, "usage: direct_io_locked NEW_FILE");
    aligned_arena *arena = aligned_arena_from(aligned_source_locked());
    if (!arena)
        err(1, "no locked memory");
    char *out = aligned_arena_malloc(arena, BLOCK_SIZE, LENGTH);
    char *in = aligned_arena_malloc(arena, BLOCK_SIZE, LENGTH);
    if (!out || !in)
        err(1, "no locked memory");

    int file = open(argv[1], O_RDWR | O_CREAT | O_EXCL | O_DIRECT, 0666);
    if (file < 0)
        err(1, "open");
    memset(out, 'x', LENGTH);
    if (pwrite(file, out, LENGTH, 0) != LENGTH)
        err(1, "write");
    if (pread(file, in, LENGTH, 0) != LENGTH)
        err(1, "read");
    if (memcmp(in, out, LENGTH) != 0)
        errx(1, "the file differs");
    printf("wrote and read %d bytes\n", LENGTH);

    close(file);
    aligned_arena_destroy(arena); /* frees both buffers, and unmaps their pages */
    return 0;
}
