#include "tools/run/report_file.h"

#include "config/config.h"
#include "config/report_path.h"
#include "report/report.h"
#include "tools/common/fail.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

/* Empty if the report goes to a descriptor. */
static char own_path[PATH_MAX];

bool report_file_is_writable(const char *path)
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

/* Returns the owner's description, to be freed. */
static char *prepare_descriptor(int descriptor, const char *pattern)
{
    struct stat file = {0};
    bool is_open = fstat(descriptor, &file) == 0;
    if (pattern && (!is_open || (fcntl(descriptor, F_GETFL) & O_ACCMODE) == O_RDONLY))
        FAIL("--report '%s': descriptor %d is not open for writing", pattern, descriptor);
    return format_text("%d %ju %ju", getpid(), (uintmax_t)file.st_dev, (uintmax_t)file.st_ino);
}

static char *prepare_file(const char *pattern)
{
    char anchored[PATH_MAX];
    if (!report_path_anchor(anchored, pattern) ||
        !report_path_expand(own_path, anchored, getpid()) || !report_file_is_writable(own_path))
        FAIL("--report '%.200s': cannot write it: %s", pattern, strerror(errno));
    set_variable(config_variable(SETTING_REPORT), anchored);
    return format_text("%d", getpid());
}

/* Only names the file of report/tree.h. Other users must not be able to guess the name. */
static void prepare_tree(void)
{
    /* The program has run the launcher by exec, and its earlier children still count. */
    const char *owner = getenv(REPORT_OWNER_VARIABLE);
    if (owner && strtol(owner, NULL, 10) == getpid() && getenv(REPORT_TREE_VARIABLE))
        return;
    const char *directory = getenv("TMPDIR");
    if (!directory || directory[0] != '/' || access(directory, W_OK | X_OK) != 0)
        directory = "/tmp";
    uint64_t token = 0;
    if (access(directory, W_OK | X_OK) != 0 ||
        getrandom(&token, sizeof token, GRND_NONBLOCK) != sizeof token) {
        /* Each process then writes a whole report. */
        unsetenv(REPORT_TREE_VARIABLE);
        return;
    }
    char *path = format_text("%s/aligned-report-%016" PRIx64, directory, token);
    set_variable(REPORT_TREE_VARIABLE, path);
    free(path);
}

void report_file_prepare(const char *pattern)
{
    if (!pattern)
        prepare_tree();
    int descriptor = pattern ? report_path_descriptor(pattern) : STDERR_FILENO;
    char *owner = descriptor >= 0 ? prepare_descriptor(descriptor, pattern) : prepare_file(pattern);
    set_variable(REPORT_OWNER_VARIABLE, owner);
    free(owner);
}

void report_file_clear(void)
{
    /* Fails, and need not work, on anything but an existing regular file. */
    int ignored = truncate(own_path, 0);
    (void)ignored;
}
