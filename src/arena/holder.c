#include "arena/holder.h"

#include "base/kernel_files.h"
#include "base/message.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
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

/* A shared mapping's device and inode, as in a process's map. It is empty for a private one. */
struct file_id {
    char text[64];
};

enum search { NOT_MAPPED, MAPPED, UNKNOWN };

/* If `address` is given, this fills in `file` from the mapping that has that address. Otherwise it
 * looks for a mapping of that file. */
static enum search search_map(const char *path, const void *address, struct file_id *file)
{
    FILE *map = fopen(path, "re");
    if (!map)
        return UNKNOWN;
    enum search result = NOT_MAPPED;
    char *line = NULL;
    for (size_t capacity = 0; result == NOT_MAPPED && getline(&line, &capacity, map) > 0;) {
        char *rest = NULL;
        uintptr_t start = strtoul(line, &rest, 16);
        uintptr_t end = strtoul(rest + 1, &rest, 16);
        char permissions[8] = "";
        char device[24] = "";
        char inode[24] = "";
        struct file_id own = {""};
        if (sscanf(rest, "%7s %*s %23s %23s", permissions, device, inode) == 3 &&
            strchr(permissions, 's'))
            snprintf(own.text, sizeof own.text, "%s %s", device, inode);
        if (address ? (uintptr_t)address - start < end - start
                    : strcmp(own.text, file->text) == 0) {
            *file = own;
            result = MAPPED;
        }
    }
    free(line);
    fclose(map);
    return result;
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
    struct file_id file = {""};
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/maps", thread);
    if (search_map("/proc/self/maps", arena, &file) != MAPPED)
        return UNKNOWN;
    return file.text[0] == '\0' ? NOT_MAPPED : search_map(path, NULL, &file);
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
