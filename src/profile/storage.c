#include "profile/storage.h"

#include "base/libc_calls.h"
#include "base/message.h"
#include "base/os.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static char file_path[64];

void storage_note_file(void)
{
    const char *path = secure_getenv(PROFILE_FILE_VARIABLE);
    if (path && strlen(path) < sizeof file_path)
        memcpy(file_path, path, strlen(path) + 1);
}

static void *map_slot(int file, size_t slot, size_t size)
{
    void *start = libc_calls.mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file,
                                  (off_t)(slot * PROFILE_SLOT_SIZE));
    return start == MAP_FAILED ? NULL : start;
}

/* Once the launcher has gone, the path may lead to some other process's file. */
static bool is_launchers(int file)
{
    int seals = fcntl(file, F_GET_SEALS);
    return seals > 0 && (seals & F_SEAL_SHRINK) && (seals & F_SEAL_GROW) &&
           lseek(file, 0, SEEK_END) == (off_t)(PROFILE_SLOTS * PROFILE_SLOT_SIZE);
}

/* Opens the file anew: a lock taken on the inherited descriptor would be shared with other
 * processes. */
static int open_file(void)
{
    const int flags = O_RDWR | O_CLOEXEC | O_NOCTTY | O_NONBLOCK;
    int file = libc_calls.open(file_path, flags);
    if (file >= 0)
        return file;
    bool is_forbidden = errno == EACCES;
    int inherited = 0;
    const char *number = basename(file_path);
    for (const char *digit = number; *digit >= '0' && *digit <= '9' && inherited < 10000; digit++)
        inherited = inherited * 10 + *digit - '0';
    char path[sizeof "/proc/self/fd/" + sizeof file_path] = "/proc/self/fd/";
    memcpy(path + strlen(path), number, strlen(number) + 1);
    file = is_launchers(inherited) ? libc_calls.open(path, flags) : -1;
    if (file < 0 && is_forbidden)
        message_warn("process %d is left out of --output: it runs as another user, and descriptor "
                     "%d was closed",
                     getpid(), inherited);
    return file;
}

static struct profile_table *take_slot(void)
{
    int file = open_file();
    uint32_t *taken = is_launchers(file) ? map_slot(file, 0, sizeof *taken) : NULL;
    uint32_t slot = taken ? __atomic_add_fetch(taken, 1, __ATOMIC_RELAXED) : UINT32_MAX;
    /* The lock lasts as long as the mapping, so its release tells the launcher that the slot is
     * final. */
    struct flock in_use = {.l_type = F_RDLCK, .l_start = (off_t)slot, .l_len = 1};
    struct profile_table *table = slot < PROFILE_SLOTS && fcntl(file, F_OFD_SETLK, &in_use) == 0
                                      ? map_slot(file, slot, sizeof *table)
                                      : NULL;
    if (taken)
        os_unmap(taken, sizeof *taken);
    if (file >= 0)
        libc_calls.close(file);
    if (table && readlink("/proc/self/exe", table->program, sizeof table->program - 1) > 0)
        table->pid = (uint32_t)getpid();
    return table;
}

struct profile_table *storage_map(void)
{
    struct profile_table *table = file_path[0] != '\0' ? take_slot() : NULL;
    return table ? table : os_map(sizeof *table);
}

bool storage_after_fork_in_child(struct profile_table *table)
{
    if (file_path[0] == '\0')
        return false;
    /* open and close are cancellation points, and fork is not. */
    int cancel_state = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    struct profile_table *own = storage_map();
    pthread_setcancelstate(cancel_state, NULL);
    if (!own)
        return false;
    uint32_t pid = own->pid;
    memcpy(own, table, offsetof(struct profile_table, program));
    memcpy(own->modules, table->modules,
           min_size(own->module_count * sizeof *own->modules, sizeof own->modules));
    memcpy(own->sites, table->sites,
           min_size(own->site_count * sizeof *own->sites, sizeof own->sites));
    memcpy(own->stacks, table->stacks, min_size((size_t)own->stacks_size, sizeof own->stacks));
    own->pid = pid;
    return libc_calls.mremap(own, sizeof *own, sizeof *own, MREMAP_MAYMOVE | MREMAP_FIXED, table) ==
           table;
}
