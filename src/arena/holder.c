#include "arena/holder.h"

#include "base/kernel_files.h"
#include "base/maps.h"
#include "base/message.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The kernel's layout of a robust futex, and its place in the C library's mutex. */
#define FUTEX_HAS_WAITERS 0x80000000U
#define FUTEX_HOLDER_DIED 0x40000000U
#define FUTEX_HOLDER 0x3fffffffU
#ifdef __GLIBC__
#define FUTEX_WORD 0
#else
#define FUTEX_WORD 1
#endif

/* A running holder lets go many times within the first. One that waits for a processor, or is
 * repairing a big arena, may need the second. */
enum { SHORT_WAIT_MS = 300, LONG_WAIT_MS = 2000, MS_BETWEEN_LOOKS = 3 };

static uint32_t own_namespace(void)
{
    struct stat file;
    return stat("/proc/self/ns/pid", &file) == 0 ? (uint32_t)file.st_ino : UINT32_MAX;
}

void holder_note_namespace(struct aligned_arena *arena)
{
    uint32_t own = own_namespace();
    uint32_t found = 0;
    if (!__atomic_compare_exchange_n(&arena->pid_namespace, &found, own, false, __ATOMIC_SEQ_CST,
                                     __ATOMIC_SEQ_CST) &&
        found != own)
        POKE(arena->pid_namespace, UINT32_MAX);
}

enum search { NOT_MAPPED, MAPPED, UNKNOWN };

/* If `address` is given, this fills in `wanted` with the mapping that has that address. Otherwise
 * it looks for a mapping of the same file. */
static enum search search_map(const char *path, const void *address, struct map_line *wanted)
{
    FILE *maps = fopen(path, "re");
    if (!maps)
        return UNKNOWN;
    struct map_line line;
    bool is_found = false;
    while (!is_found && maps_read_line(maps, &line))
        is_found = address
                       ? (uintptr_t)address - line.start < line.end - line.start
                       : line.inode == wanted->inode && strcmp(line.device, wanted->device) == 0;
    fclose(maps);
    if (is_found)
        *wanted = line;
    return is_found ? MAPPED : NOT_MAPPED;
}

/* Whether that thread can reach the arena's memory, and so could be holding its lock. */
static enum search search_holder(const struct aligned_arena *arena, int thread)
{
    uint32_t theirs = PEEK(arena->pid_namespace);
    if (theirs == UINT32_MAX || (theirs != 0 && theirs != own_namespace()))
        return UNKNOWN;
    if (thread == syscall(SYS_gettid) || (kill(thread, 0) != 0 && errno == ESRCH))
        return NOT_MAPPED;
    if (syscall(SYS_tgkill, getpid(), thread, 0) == 0)
        return MAPPED;
    /* The id may be another thread's by now, or that of the original's user. */
    struct map_line file = {0};
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/maps", thread);
    if (search_map("/proc/self/maps", arena, &file) != MAPPED)
        return UNKNOWN;
    return strchr(file.permissions, 's') ? search_map(path, NULL, &file) : NOT_MAPPED;
}

/* By a signal, or in a debugger. */
static bool is_stopped(int thread)
{
    char path[32];
    char status[512];
    snprintf(path, sizeof path, "/proc/%d/status", thread);
    return strcasestr(kernel_read_text(path, status, sizeof status), "\nState:\tT") != NULL;
}

static bool stays_held(const uint32_t *futex, uint32_t holder, int milliseconds)
{
    for (; milliseconds > 0; milliseconds -= MS_BETWEEN_LOOKS) {
        if ((__atomic_load_n(futex, __ATOMIC_ACQUIRE) & FUTEX_HOLDER) != holder)
            return false;
        usleep(MS_BETWEEN_LOOKS * 1000);
    }
    return true;
}

int holder_check(struct aligned_arena *arena)
{
    uint32_t *futex = (uint32_t *)&arena->shared_lock + FUTEX_WORD;
    uint32_t holder = __atomic_load_n(futex, __ATOMIC_ACQUIRE) & FUTEX_HOLDER;
    /* musl has all those bits set in a mutex that is beyond recovery. */
    if (holder == 0 || holder == FUTEX_HOLDER || !stays_held(futex, holder, SHORT_WAIT_MS))
        return 0;
    enum search search = search_holder(arena, (int)holder);
    if (search == NOT_MAPPED) {
        uint32_t waiters = __atomic_load_n(futex, __ATOMIC_ACQUIRE) & FUTEX_HAS_WAITERS;
        __atomic_compare_exchange_n(futex, &(uint32_t){waiters | holder},
                                    waiters | FUTEX_HOLDER_DIED, false, __ATOMIC_SEQ_CST,
                                    __ATOMIC_SEQ_CST);
        return 0;
    }
    if (search == MAPPED && (is_stopped((int)holder) || !stays_held(futex, holder, LONG_WAIT_MS)))
        return 0;
    message_warn(
        "the lock of the shared arena at %p stays held by thread %u, %s", (void *)arena, holder,
        search == MAPPED
            ? "which has it mapped; if it is a copy, attach it where that thread cannot reach it"
            : "which is in another PID namespace or another user's; if no process uses the arena, "
              "create it anew");
    return EBUSY;
}
