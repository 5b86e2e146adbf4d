/* Two processes share an arena. Each maps it at its own address, so they pass offsets.
 *
 *     cc shared_arena.c $(pkg-config --cflags --libs libaligned) -o shared_arena && ./shared_arena
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* for memfd_create */
#endif
#include <aligned_arena.h>

#include <err.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ARENA_SIZE = 1 << 20, MESSAGE_SIZE = 100, MESSAGES = 3 };

static char *map(int file)
{
    char *base = mmap(NULL, ARENA_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (base == MAP_FAILED)
        err(1, "mmap");
    return base;
}

/* An unrelated program could do the same, with a file from shm_open. */
static void receive(int file, int channel)
{
    char *base = map(file);
    aligned_arena *arena = aligned_arena_attach(base, ARENA_SIZE);
    if (!arena)
        err(1, "aligned_arena_attach");
    printf("the receiver has the arena at %p\n", (void *)base);

    for (size_t offset; read(channel, &offset, sizeof offset) == sizeof offset;) {
        puts(base + offset);
        aligned_arena_free(arena, base + offset);
    }
    aligned_arena_destroy(arena); /* only this process's handle */
}

int main(void)
{
    int channel[2];
    int file = memfd_create("arena", 0);
    if (file < 0 || ftruncate(file, ARENA_SIZE) != 0 || pipe(channel) != 0)
        err(1, "setting up");
    char *base = map(file);
    aligned_arena *arena = aligned_arena_create(base, ARENA_SIZE, ALIGNED_ARENA_SHARED);
    if (!arena)
        err(1, "aligned_arena_create");
    printf("the sender has the arena at %p\n", (void *)base);
    fflush(stdout);

    pid_t receiver = fork();
    if (receiver < 0)
        err(1, "fork");
    if (receiver == 0) {
        close(channel[1]);
        receive(file, channel[0]);
        return 0;
    }

    for (int i = 1; i <= MESSAGES; i++) {
        char *message = aligned_arena_malloc(arena, 64, MESSAGE_SIZE);
        if (!message)
            err(1, "aligned_arena_malloc");
        snprintf(message, MESSAGE_SIZE, "message %d", i);
        size_t offset = (size_t)(message - base);
        if (write(channel[1], &offset, sizeof offset) != sizeof offset)
            err(1, "write");
    }
    close(channel[1]);

    int status;
    struct aligned_arena_stats stats;
    if (waitpid(receiver, &status, 0) < 0 || status != 0)
        errx(1, "the receiver failed");
    if (aligned_arena_get_stats(arena, &stats, sizeof stats) != 0)
        err(1, "aligned_arena_get_stats");
    printf("%d blocks are live\n", (int)stats.live_blocks);
    aligned_arena_destroy(arena);
    munmap(base, ARENA_SIZE);
    return 0;
}
