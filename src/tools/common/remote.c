#include "tools/common/remote.h"

#include "tools/common/fail.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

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

/* False if the thread has no memory, as it has ended or is the kernel's. */
static bool open_thread(struct remote *remote, pid_t thread, int flags)
{
    long long kilobytes = proc_field(thread, "status", "VmRSS:", 10);
    if (kilobytes < 0)
        return false;
    remote->resident = (uint64_t)kilobytes * 1024;
    remote->memory = proc_open(thread, "mem", flags);
    int maps = remote->memory >= 0 ? proc_open(thread, "maps", O_RDONLY) : -1;
    if (maps < 0)
        fail_to_read(remote->pid, errno);
    remote->maps = or_give_up(fdopen(maps, "r"));
    return true;
}

struct remote remote_open(int pid, bool may_write)
{
    struct remote remote = {.pid = pid};
    size_t length = 0;
    char *name = proc_read(pid, "comm", &length);
    snprintf(remote.name, sizeof remote.name, "%.*s", (int)length - 1, name);
    free(name);

    /* The first thread may have ended before the others. */
    int directory = proc_open(pid, "task", O_RDONLY);
    if (directory < 0)
        fail_to_read(pid, errno);
    DIR *threads = or_give_up(fdopendir(directory));
    for (const struct dirent *entry; (entry = readdir(threads));) {
        if (open_thread(&remote, (pid_t)strtol(entry->d_name, NULL, 10),
                        may_write ? O_RDWR : O_RDONLY))
            break;
    }
    closedir(threads);
    if (!remote.maps && strstr(proc_read(pid, "status", NULL), "\nState:\tZ"))
        FAIL("process %d (%s) is a zombie: it has ended, and its memory is gone", pid, remote.name);
    if (!remote.maps)
        FAIL("process %d (%s) has no libaligned: it is ending, or is a thread of the kernel", pid,
             remote.name);
    return remote;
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
