#include "tools/run/heap_profile.h"

#include "config/report_path.h"
#include "profile/format.h"
#include "tools/common/fail.h"
#include "tools/handover.h"
#include "tools/run/locate.h"
#include "tools/run/report_file.h"
#include "tools/run/supervise.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static char *find_helper(const struct options *options)
{
    if (*HEAP_LACKS != '\0')
        FAIL("--heap and --output were left out of this build, for lack of%s", HEAP_LACKS);
    if (options->output && *PPROF_LACKS != '\0')
        FAIL("--output was left out of this build, for lack of%s; --heap works without it",
             PPROF_LACKS);
    return locate_companion(HEAP_HELPER, ".", PKGLIBEXECDIR);
}

/* The helper opens the file only once it has a profile, so a run that fails leaves it as it was. */
static void check_output(const char *name)
{
    char path[PATH_MAX];
    if (!report_path_expand(path, name, getpid()) || !report_file_is_writable(path))
        FAIL("--output '%.200s': %s", name, strerror(errno));
}

static _Noreturn void run_helper(const char *helper, const char *job, int subject, double amount,
                                 const char *output)
{
    execl(helper, helper, job, format_text("%d", subject), format_text("%f", amount),
          output ? output : "", NULL);
    FAIL("cannot run %s: %s", helper, strerror(errno));
}

void heap_profile_watch(int pid, const struct options *options)
{
    const char *helper = find_helper(options);
    if (options->output)
        check_output(options->output);
    run_helper(helper, "watch", pid, options->seconds, options->output);
}

/* Only the pages that are written take memory. */
static int tables;

static void make_tables(void)
{
    void (*earlier)(int) = signal(SIGXFSZ, SIG_IGN);
    /* The program inherits it, at a number that scripts do not redirect. */
    enum { FIRST_DESCRIPTOR = 50 };
    int file = memfd_create("aligned-profile", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    tables = file >= 0 ? fcntl(file, F_DUPFD,
                               (int)min_size(FIRST_DESCRIPTOR, (size_t)sysconf(_SC_OPEN_MAX) / 2))
                       : -1;
    if (tables < 0 || ftruncate(tables, (off_t)(PROFILE_SLOTS * PROFILE_SLOT_SIZE)) != 0 ||
        fcntl(tables, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) != 0)
        FAIL("--output: cannot make the memory file for the samples: %s", strerror(errno));
    close(file);
    signal(SIGXFSZ, earlier);
    char *path = format_text("/proc/%d/fd/%d", getpid(), tables);
    set_variable(PROFILE_FILE_VARIABLE, path);
    free(path);
}

static uint64_t read_member(size_t slot, size_t offset)
{
    uint64_t value = 0;
    return pread(tables, &value, sizeof value, (off_t)(slot * PROFILE_SLOT_SIZE + offset)) > 0
               ? value
               : 0;
}

/* A process locks its slot before it writes there. */
static bool is_done_with(size_t slot)
{
    struct flock use = {.l_type = F_WRLCK, .l_start = (off_t)slot, .l_len = 1};
    return read_member(slot, offsetof(struct profile_table, interval)) != 0 &&
           fcntl(tables, F_OFD_GETLK, &use) == 0 && use.l_type == F_UNLCK;
}

/* Of the processes that have ended, only the one with the highest peak keeps its table. */
static void drop_ended_tables(void)
{
    static bool has_ended[PROFILE_SLOTS];
    static size_t best;
    const size_t peak = offsetof(struct profile_table, peak_bytes);
    uint32_t taken = 0;
    size_t last =
        pread(tables, &taken, sizeof taken, 0) > 0 ? min_size(taken, PROFILE_SLOTS - 1) : 0;
    for (size_t slot = 1; slot <= last; slot++) {
        if (has_ended[slot] || !is_done_with(slot))
            continue;
        has_ended[slot] = true;
        size_t dropped = read_member(slot, peak) >= read_member(best, peak) ? best : slot;
        best = dropped == best ? slot : best;
        if (dropped != 0)
            fallocate(tables, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                      (off_t)(dropped * PROFILE_SLOT_SIZE), PROFILE_SLOT_SIZE);
    }
}

void heap_profile_stay_for_peak(const struct options *options)
{
    char *helper = find_helper(options);
    check_output(options->output);
    make_tables();
    int status = 0;
    if (!supervise(&status, drop_ended_tables)) {
        free(helper);
        return;
    }
    struct rusage usage = {0};
    getrusage(RUSAGE_CHILDREN, &usage);
    pid_t writer = fork();
    if (writer == 0) {
        unsetenv(PROFILE_FILE_VARIABLE);
        run_helper(helper, "peak", tables, (double)usage.ru_maxrss * KIB, options->output);
    }
    int written = -1;
    waitpid(writer, &written, 0);
    if (written != 0 && status == 0)
        exit(EXIT_LAUNCHER_FAILED);
    supervise_end_as(status);
}
