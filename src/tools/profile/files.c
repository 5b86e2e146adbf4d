#include "tools/profile/files.h"

#include "tools/common/fail.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

static struct {
    const struct remote *remote;
    int root;
    int directory;
    int program;
    char program_path[PATH_MAX];
} held = {NULL, -1, -1, -1, ""};

void files_hold(const struct remote *remote)
{
    held.remote = remote;
    held.root = proc_open(remote->pid, "root", O_PATH);
    held.directory = proc_open(remote->pid, "cwd", O_PATH);
    held.program = proc_open(remote->pid, "exe", O_RDONLY);
    char link[64];
    snprintf(link, sizeof link, "/proc/%d/exe", remote->pid);
    if (readlink(link, held.program_path, sizeof held.program_path - 1) < 0)
        snprintf(held.program_path, sizeof held.program_path, "%s", remote->name);
}

/* Returns the descriptor if it is the module's file, and otherwise closes it. */
static int checked(int file, const struct profile_module *module)
{
    char first_bytes[PROFILE_FINGERPRINT_SIZE] = "";
    if (pread(file, first_bytes, sizeof first_bytes, 0) > 0 &&
        profile_fingerprint(first_bytes) == module->fingerprint)
        return file;
    close(file);
    return -1;
}

/* The path comes from the process, and opening a device could have effects. */
static int open_regular(int directory, const char *path)
{
    struct stat status;
    return fstatat(directory, path, &status, 0) == 0 && S_ISREG(status.st_mode)
               ? openat(directory, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)
               : -1;
}

static int open_by_path(const char *path, const struct profile_module *module)
{
    int file = checked(path[0] == '/' ? open_regular(held.root, path + 1)
                                      : open_regular(held.directory, path),
                       module);
    return file >= 0 ? file : checked(open_regular(AT_FDCWD, path), module);
}

/* With enough privilege, a mapping leads even to a file that has been deleted. */
static int open_by_mapping(const struct profile_module *module)
{
    struct map_line mapping = {0};
    while (held.remote && remote_next_mapping(held.remote, &mapping)) {
        if (mapping.start != module->start || mapping.inode == 0)
            continue;
        char name[64];
        snprintf(name, sizeof name, "map_files/%llx-%llx", (unsigned long long)mapping.start,
                 (unsigned long long)mapping.end);
        int file = open_by_path(mapping.path, module);
        return file >= 0
                   ? file
                   : checked(proc_open(held.remote->pid, name, O_RDONLY | O_NONBLOCK), module);
    }
    return -1;
}

int files_open(const struct profile_table *table, const struct profile_module *module, char **name)
{
    bool is_program = module->path[0] == '\0';
    const char *program = held.remote ? held.program_path : table->program;
    *name = format_text("%s", is_program ? program : module->path);
    int file = is_program && held.program >= 0 ? checked(dup(held.program), module) : -1;
    if (file < 0)
        file = open_by_mapping(module);
    return file >= 0 ? file : open_by_path(*name, module);
}
