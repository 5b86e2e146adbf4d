#include "tools/profile/output.h"

#include "config/report_path.h"
#include "tools/common/fail.h"
#include "tools/profile/pprof.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The room is reserved first, so a full disk leaves an earlier profile as it was. Writing another
 * file and renaming it would break links, and need a writable directory. */
static bool make_room(int file, const struct stat *status, size_t size)
{
    if (!S_ISREG(status->st_mode))
        return true;
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    int error = posix_fallocate(file, 0, (off_t)size);
    bool has_room = ftruncate(file, error == 0 ? (off_t)size : status->st_size) == 0 && error == 0;
    errno = error != 0 ? error : errno;
    return has_room;
}

bool output_write(const struct snapshot *snapshot, const char *name, int pid)
{
    size_t size = 0;
    uint8_t *bytes = pprof_encode(snapshot, &size);
    char path[PATH_MAX];
    if (!report_path_expand(path, name, pid))
        FAIL("cannot write the profile: %s", strerror(errno));
    sigset_t signals;
    sigprocmask(SIG_BLOCK, NULL, &signals);
    bool is_new = access(path, F_OK) != 0;
    int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY, 0666);
    struct stat status;
    FILE *out = file >= 0 && fstat(file, &status) == 0 && make_room(file, &status, size)
                    ? fdopen(file, "w")
                    : NULL;
    if (!out || fwrite(bytes, 1, size, out) != size || fclose(out) != 0) {
        say("cannot write the profile: %s", strerror(errno));
        if (is_new)
            unlink(path);
        exit(EXIT_LAUNCHER_FAILED);
    }
    sigprocmask(SIG_SETMASK, &signals, NULL);
    free(bytes);
    struct stat screen;
    return !S_ISCHR(status.st_mode) && fstat(STDOUT_FILENO, &screen) == 0 &&
           screen.st_dev == status.st_dev && screen.st_ino == status.st_ino;
}
