#include "tools/common/remote.h"

#include "base/kernel_files.h"
#include "tools/common/fail.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum { PATH_SIZE = 320 };

static _Noreturn void fail_to_read(int pid, int error)
{
    if (error == EACCES || error == EPERM)
        FAIL("no permission to read process %d; that takes the right to trace it, %s", pid,
             geteuid() == 0 ? "which even root lacks here" : "so try sudo");
    if (error == ENOENT && access("/proc/self", F_OK) != 0)
        FAIL("reading a process needs /proc, which is not mounted");
    if (error == ENOENT || error == ESRCH)
        FAIL("no such process: %d", pid);
    FAIL("cannot read process %d: %s", pid, strerror(error));
}

static const char *path_of(char path[PATH_SIZE], int pid, const char *thread, const char *file)
{
    snprintf(path, PATH_SIZE, "/proc/%d/task/%s/%s", pid, thread, file);
    return path;
}

/* False if the thread has no memory, as it has ended or is the kernel's. */
static bool open_thread(struct remote *remote, const char *thread, int flags, bool *is_zombie)
{
    char path[PATH_SIZE];
    /* The list of groups comes before the memory, and can be long. */
    static char status[1 << 20];
    kernel_read_text(path_of(path, remote->pid, thread, "status"), status, sizeof status);
    *is_zombie |= strstr(status, "\nState:\tZ") != NULL;
    const char *resident = strstr(status, "\nVmRSS:");
    if (!resident)
        return false;
    remote->resident = strtoull(resident + strlen("\nVmRSS:"), NULL, 10) * 1024;
    remote->memory = open(path_of(path, remote->pid, thread, "mem"), flags | O_CLOEXEC);
    if (remote->memory >= 0)
        remote->maps = fopen(path_of(path, remote->pid, thread, "maps"), "re");
    if (!remote->maps)
        fail_to_read(remote->pid, errno);
    return true;
}

struct remote remote_open(int pid, bool may_write)
{
    struct remote remote = {.pid = pid};
    char path[PATH_SIZE];
    snprintf(path, sizeof path, "/proc/%d/comm", pid);
    size_t length = strlen(kernel_read_text(path, remote.name, sizeof remote.name));
    remote.name[length > 0 ? length - 1 : 0] = '\0';

    /* The first thread may have ended before the others. */
    DIR *threads = opendir(path_of(path, pid, "", ""));
    if (!threads)
        fail_to_read(pid, errno);
    bool is_zombie = false;
    for (const struct dirent *entry; (entry = readdir(threads));) {
        if (entry->d_name[0] != '.' &&
            open_thread(&remote, entry->d_name, may_write ? O_RDWR : O_RDONLY, &is_zombie))
            break;
    }
    closedir(threads);
    if (!remote.maps && is_zombie)
        FAIL("process %d (%s) is a zombie: it has ended, and its memory is gone", pid, remote.name);
    if (!remote.maps)
        FAIL("process %d (%s) has no libaligned: it is ending, or is a thread of the kernel", pid,
             remote.name);
    return remote;
}

uint64_t remote_anonymous_memory(const struct remote *remote)
{
    char path[PATH_SIZE];
    char text[128];
    snprintf(path, sizeof path, "/proc/%d/statm", remote->pid);
    /* It starts with the pages that are mapped, those that are resident, and the files' part of
     * them. */
    char *rest = strchrnul(kernel_read_text(path, text, sizeof text), ' ');
    uint64_t resident = strtoull(rest, &rest, 10);
    uint64_t in_files = strtoull(rest, NULL, 10);
    return (resident - in_files) * (uint64_t)getpagesize();
}

void remote_close(struct remote *remote)
{
    fclose(remote->maps);
    close(remote->memory);
}

bool remote_read(const struct remote *remote, uint64_t address, void *into, size_t size)
{
    return pread64(remote->memory, into, size, (off64_t)address) == (ssize_t)size;
}

bool remote_write(const struct remote *remote, uint64_t address, const void *from, size_t size)
{
    return pwrite64(remote->memory, from, size, (off64_t)address) == (ssize_t)size;
}

bool remote_next_mapping(const struct remote *remote, struct map_line *mapping)
{
    if (mapping->end == 0)
        rewind(remote->maps);
    return maps_read_line(remote->maps, mapping);
}

void remote_read_text(const struct remote *remote, const char *address, char *into, size_t capacity)
{
    /* The read is short if the text lies near the end of a mapping. */
    ssize_t length =
        address ? pread64(remote->memory, into, capacity - 1, (off64_t)(uintptr_t)address) : 0;
    into[length > 0 ? length : 0] = '\0';
}
