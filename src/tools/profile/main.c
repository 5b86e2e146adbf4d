/* aligned-heap: the helper behind --heap and --output. tools/handover.h says how it starts. It is a
 * program of its own, so that an ordinary launch loads neither libdw nor protobuf. */
#include "base/text.h"
#include "base/units.h"
#include "config/config.h"
#include "tools/common/children.h"
#include "tools/common/fail.h"
#include "tools/profile/files.h"
#include "tools/profile/lease.h"
#include "tools/profile/output.h"
#include "tools/profile/places.h"
#include "tools/profile/screen.h"

#include <envz.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

static struct snapshot snapshot;

static void explain_gaps(void)
{
    uint64_t unattributed = 0;
    for (size_t i = 0; i < snapshot.row_count; i++)
        unattributed += snapshot.rows[i].depth == 0 ? snapshot.rows[i].values[INUSE_SPACE] : 0;
    if (unattributed > 0)
        say("%s is unattributed: the table of call stacks or of files was full",
            size_in_units(unattributed).text);
    if (snapshot.table->dropped_bytes > 0)
        say("%s of allocations are unattributed and left out: the table of live samples was full; "
            "use a bigger --profile=SIZE",
            size_in_units(snapshot.table->dropped_bytes).text);
    places_explain_missing_names(&snapshot);
}

/* Returns whether it went to standard output. */
static bool write_profile(const char *name, int pid)
{
#ifdef HAVE_PPROF
    return *name != '\0' && output_write(&snapshot, name, pid);
#else
    (void)name, (void)pid;
    return false;
#endif
}

static bool is_python(const char *path)
{
    return starts_with(basename(path), "python") || strstr(path, "/libpython");
}

static bool has_pythons_pool(const struct remote *remote)
{
    size_t size = 0;
    char *variables = proc_read(remote->pid, "environ", &size);
    bool uses_malloc = envz_get(variables, size, "PYTHONMALLOC") != NULL;
    free(variables);
    struct map_line mapping = {0};
    while (!uses_malloc && remote_next_mapping(remote, &mapping)) {
        if (strchr(mapping.permissions, 'x') && is_python(mapping.path))
            return true;
    }
    return false;
}

/* `memory` is what the kernel counted for the same time. A small gap is only sampling error, stacks
 * and the program's own data. */
static void explain_unseen(FILE *out, uint64_t memory, const char *what_it_is, bool runs_python)
{
    uint64_t unseen =
        excess_over(memory, snapshot.totals[INUSE_SPACE] + snapshot.totals[PADDING_SPACE]);
    if (unseen < memory / 4 || unseen < 8 * MIB)
        return;
    fprintf(out, "This could not see about %s of the %s %s.\n%s\n", size_in_units(unseen).text,
            size_in_units(memory).text, what_it_is,
            runs_python ? "Python keeps its objects outside malloc, unless it is started with "
                          "PYTHONMALLOC=malloc."
                        : "It may be outside malloc, as in the program's own mappings, or in "
                          "blocks that are not shown.");
}

static void watch(int pid, double seconds, const char *output)
{
    static struct remote remote;
    remote = remote_open(pid, true);
    files_hold(&remote);
    bool runs_python = has_pythons_pool(&remote);
    uint64_t growth = lease_take_snapshot(&remote, seconds, &snapshot);
    if (!snapshot.table) {
        snapshot.table = or_give_up(calloc(1, sizeof *snapshot.table));
        snapshot.table->interval = PROFILE_INTERVAL_DEFAULT;
    }
    /* The file comes first, as the screen may be a pipe that has been closed. */
    if (write_profile(output, pid))
        dup2(STDERR_FILENO, STDOUT_FILENO);
    const struct children *children = children_find(pid);
    printf("%s (pid %d) holds about %s ", text_make_printable(remote.name, ""), pid,
           size_in_units(snapshot.totals[INUSE_SPACE]).text);
    if (snapshot.seconds > 0)
        printf("of the %s that it allocated in %.1f s\n",
               size_in_units(snapshot.totals[ALLOC_SPACE]).text, snapshot.seconds);
    else
        printf("of the %s that it has allocated\n",
               size_in_units(snapshot.totals[ALLOC_SPACE]).text);
    screen_print(&snapshot);
    explain_unseen(stdout, growth,
                   snapshot.seconds > 0 ? "by which its memory grew" : "that it has resident",
                   runs_python);
    children_print(stdout, children);
    if (snapshot.seconds > 0 && snapshot.totals[INUSE_SPACE] == 0 && children->count == 0)
        puts("Older blocks are not seen. For those, leave out --seconds and start it with "
             "--profile.");
    if ((fflush(stdout) != 0 || ferror(stdout)) && errno != EPIPE)
        FAIL("write error: %s", strerror(errno));
    explain_gaps();
}

/* Of all the processes of the run, the one whose peak was highest. */
static void write_peak(int tables, uint64_t peak_resident, const char *output)
{
    const struct remote file = {.memory = tables};
    uint32_t taken = 0;
    uint64_t highest = 0;
    uint64_t highest_at = 0;
    remote_read(&file, 0, &taken, sizeof taken);
    for (uint64_t slot = 1; slot <= taken && slot < PROFILE_SLOTS; slot++) {
        uint64_t peak = 0;
        remote_read(&file, slot * PROFILE_SLOT_SIZE + offsetof(struct profile_table, peak_bytes),
                    &peak, sizeof peak);
        uint32_t version = 0;
        remote_read(&file, slot * PROFILE_SLOT_SIZE, &version, sizeof version);
        if (version != 0 && peak >= highest) {
            highest = peak;
            highest_at = slot * PROFILE_SLOT_SIZE;
        }
    }
    if (taken == 0 || !snapshot_read(&snapshot, &file, highest_at, true, NULL))
        FAIL("no profile was written: no process of this word size ran on libaligned");
    write_profile(output, (int)snapshot.table->pid);
    say("wrote the profile of %s (pid %u) at its peak of about %s%s", snapshot.table->program,
        snapshot.table->pid, size_in_units(snapshot.totals[INUSE_SPACE]).text,
        taken > 1 ? ", the highest of any process" : "");
    if (snapshot.totals[INUSE_SPACE] == 0)
        say("no block was sampled: either it allocated little, or it started a program that did "
            "not run on libaligned");
    explain_unseen(stderr, peak_resident,
                   "that the biggest process had resident, with its code and mapped files",
                   is_python(snapshot.table->program) && !getenv("PYTHONMALLOC"));
    if (taken >= PROFILE_SLOTS)
        say("only the first %u processes were compared", PROFILE_SLOTS - 1);
    explain_gaps();
}

int main(int argc, char **argv)
{
    if (argc != 5)
        FAIL("aligned-heap is a helper: use aligned-run --heap PID");
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
    /* Otherwise a file that we open could take the place of a closed stream, and get its text. */
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++) {
        if (fcntl(stream, F_GETFD) < 0)
            open("/dev/null", O_RDWR);
    }
    int subject = (int)strtol(argv[2], NULL, 10);
    double amount = strtod(argv[3], NULL);
    if (strcmp(argv[1], "watch") == 0)
        watch(subject, amount, argv[4]);
    else
        write_peak(subject, (uint64_t)amount, argv[4]);
    return EXIT_SUCCESS;
}
