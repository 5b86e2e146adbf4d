#include "report_file.h"

#include "config/config.h"
#include "fail.h"
#include "report/path.h"
#include "report/report.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Leaves an existing file as it is, and no new one behind. */
static bool is_writable(const char *path)
{
    struct stat status;
    if (stat(path, &status) == 0) {
        /* Opening a pipe and closing it again would end its reader. */
        if (S_ISFIFO(status.st_mode))
            return access(path, W_OK) == 0;
        int file = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
        return file >= 0 && close(file) == 0;
    }
    int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    if (file < 0)
        return false;
    close(file);
    /* The path may be a link that led nowhere until now. */
    char created[PATH_MAX];
    return realpath(path, created) && unlink(created) == 0;
}

void report_file_prepare(const char *pattern)
{
    int descriptor = report_path_descriptor(pattern);
    if (descriptor >= 0) {
        int flags = fcntl(descriptor, F_GETFL);
        if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY)
            FAIL("--report '%s': descriptor %d is not open for writing", pattern, descriptor);
        return;
    }
    char anchored[PATH_MAX];
    char path[PATH_MAX];
    if (!report_path_anchor(anchored, pattern) || !report_path_expand(path, anchored, getpid()) ||
        !is_writable(path))
        FAIL("--report '%.200s': cannot write it: %s", pattern, strerror(errno));
    set_variable(config_variable(SETTING_REPORT), anchored);
    char *owner = format_text("%d", getpid());
    set_variable(REPORT_OWNER_VARIABLE, owner);
    free(owner);
}
