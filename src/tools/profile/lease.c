#include "tools/profile/lease.h"

#include "base/os.h"
#include "base/units.h"
#include "tools/common/children.h"
#include "tools/common/fail.h"
#include "tools/common/sums.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { DEFAULT_SECONDS = 30, STEP_MS = 250, STEPS_BETWEEN_PLAIN_LINES = 20 };

struct lease {
    const struct remote *remote;
    uint64_t address;
    struct profile_control control; /* as it was last read */
    const struct gauge_table *gauges;
    uint64_t number;
    uint64_t end; /* as it was last written */
    /* From when it began. The table is NULL unless the process samples anyway. */
    uint64_t began_at;
    uint64_t first_memory;
    struct snapshot first;
    uint64_t growth;
};

/* ---- The control ---- */

static bool read_control(struct lease *lease)
{
    return remote_read(lease->remote, lease->address, &lease->control, sizeof lease->control);
}

static struct lease find_control(const struct remote *remote)
{
    static struct copies copies;
    children_require_copies(remote, &copies);
    const struct copy *copy = copies_serving(&copies);
    if (!copy)
        FAIL("libaligned is loaded in process %d (%s), but is not its malloc; --stats %d says why",
             remote->pid, remote->name, remote->pid);
    struct lease lease = {.remote = remote,
                          .address = (uintptr_t)copy->descriptor.profile,
                          .gauges = copy->descriptor.gauges};
    if (lease.address != 0 && !read_control(&lease))
        copies_fail_as_unreadable(remote);
    if (lease.control.version == 0 || lease.control.version > PROFILE_VERSION)
        FAIL("process %d (%s) has a release of libaligned that this one cannot sample, %s; "
             "restart it on this release",
             remote->pid, remote->name, copy->path);
    if (lease.control.gates_size > 4 * KIB)
        copies_fail_as_unreadable(remote);
    return lease;
}

#define WRITE(lease, member, value)                                                                \
    remote_write((lease)->remote, (lease)->address + offsetof(struct profile_control, member),     \
                 &(__typeof__((lease)->control.member)){value}, sizeof((lease)->control.member))

/* The process must not be left with closed gates and no news, wherever we are stopped. */
static bool tell_process(const struct lease *lease)
{
    static const char zeros[4 * KIB];
    return WRITE(lease, has_request, 1) &&
           remote_write(lease->remote, (uintptr_t)lease->control.gates, zeros,
                        lease->control.gates_size) &&
           WRITE(lease, has_request, 1);
}

static bool is_sampling_for_us(const struct lease *lease)
{
    uint32_t state = lease->control.state;
    return (state == PROFILE_ON_LEASE || state == PROFILE_ALWAYS) &&
           lease->control.lease_taken == lease->number;
}

static bool renew(struct lease *lease)
{
    lease->end = clock_milliseconds(CLOCK_REALTIME) + PROFILE_LEASE_MS;
    return read_control(lease) && WRITE(lease, lease, lease->number) &&
           WRITE(lease, lease_end, lease->end) &&
           (is_sampling_for_us(lease) || tell_process(lease));
}

/* The process's own resident memory, less what the heap keeps. 0 once the process has ended. */
static uint64_t memory_in_use(const struct lease *lease)
{
    struct gauge_result heap;
    size_t kept = sums_read(lease->remote, lease->gauges, &heap) ? heap.kept : 0;
    long long kilobytes = proc_field(lease->remote->pid, "status", "RssAnon:", 10);
    return kilobytes > 0 ? excess_over((size_t)kilobytes * KIB, kept) : 0;
}

static bool read_snapshot(const struct lease *lease, struct snapshot *snapshot,
                          const struct profile_table *since)
{
    return snapshot_read(snapshot, lease->remote, (uintptr_t)lease->control.table, false, since);
}

static bool begin(struct lease *lease)
{
    lease->number = clock_milliseconds(CLOCK_REALTIME);
    lease->began_at = clock_milliseconds(CLOCK_MONOTONIC);
    lease->first_memory = memory_in_use(lease);
    return (lease->control.state != PROFILE_ALWAYS || read_snapshot(lease, &lease->first, NULL)) &&
           renew(lease);
}

/* A lease that a killed tool has left runs out, and one that is in use gets renewed. */
static void wait_for_other_lease(struct lease *lease)
{
    uint64_t end = lease->control.lease_end;
    while (end - clock_milliseconds(CLOCK_REALTIME) <= PROFILE_LEASE_MS) {
        usleep(STEP_MS * 1000);
        if (read_control(lease) && lease->control.lease_end > end)
            FAIL("another aligned-run --heap is sampling process %d (%s)", lease->remote->pid,
                 lease->remote->name);
    }
}

/* ---- Waiting ---- */

static void show_progress(const struct snapshot *snapshot, size_t step, double seconds)
{
    bool is_terminal = isatty(STDERR_FILENO);
    if (is_terminal || step % STEPS_BETWEEN_PLAIN_LINES == 0)
        fprintf(stderr, "%s  %.0f of %g s, %s live so far%s", is_terminal ? "\r" : "",
                snapshot->seconds, seconds, size_in_units(snapshot->totals[INUSE_SPACE]).text,
                is_terminal ? "\033[K" : "\n");
}

/* Takes a snapshot, as the process may end at any time. False if it has. */
static bool take_step(struct lease *lease, struct snapshot *snapshot)
{
    bool has_lapsed = clock_milliseconds(CLOCK_REALTIME) >= lease->end;
    if (!has_lapsed) {
        uint64_t memory = memory_in_use(lease);
        if (!renew(lease) ||
            (is_sampling_for_us(lease) && !read_snapshot(lease, snapshot, lease->first.table)))
            return false;
        lease->growth = excess_over(memory, lease->first_memory);
        snapshot->seconds = (double)(clock_milliseconds(CLOCK_MONOTONIC) - lease->began_at) / 1000;
        if (clock_milliseconds(CLOCK_REALTIME) < lease->end)
            return true;
    }
    /* The process has stopped sampling meanwhile, and has missed frees. */
    if (!read_control(lease) || !begin(lease))
        return false;
    say("this tool was paused, which ended the sampling; it begins again");
    snapshot_clear(snapshot);
    lease->growth = 0;
    return true;
}

/* Returns why it ended early, or NULL. */
static const char *sample(struct lease *lease, double seconds, struct snapshot *snapshot)
{
    sigset_t interrupts;
    sigemptyset(&interrupts);
    sigaddset(&interrupts, SIGINT);
    sigaddset(&interrupts, SIGTERM);
    sigaddset(&interrupts, SIGHUP);
    sigprocmask(SIG_BLOCK, &interrupts, NULL);
    const char *early = NULL;
    for (size_t step = 1; !early && snapshot->seconds < seconds; step++) {
        double left_ms = (seconds - snapshot->seconds) * 1000;
        struct timespec pause = {0, (long)(left_ms < STEP_MS ? left_ms : STEP_MS) * 1000000};
        if (sigtimedwait(&interrupts, NULL, &pause) > 0)
            early = "interrupted";
        /* After a pause, an interrupt keeps what was sampled before it. */
        if (early && clock_milliseconds(CLOCK_REALTIME) >= lease->end)
            break;
        if (!take_step(lease, snapshot)) {
            early = "the process has ended, or run another program";
            break;
        }
        if (lease->control.state == PROFILE_OUT_OF_MEMORY &&
            lease->control.lease_taken == lease->number)
            early = "the process has no memory left for the tables of samples";
        show_progress(snapshot, step, seconds);
    }
    sigprocmask(SIG_UNBLOCK, &interrupts, NULL);
    return early;
}

uint64_t lease_take_snapshot(const struct remote *remote, double seconds, struct snapshot *snapshot)
{
    static struct lease lease;
    lease = find_control(remote);
    if (lease.control.state == PROFILE_ALWAYS && (seconds == 0 || lease.control.version == 1)) {
        if (seconds != 0)
            say("ignoring --seconds: that release of libaligned can show only all since the start");
        if (!read_snapshot(&lease, snapshot, NULL))
            copies_fail_as_unreadable(remote);
        return memory_in_use(&lease);
    }
    seconds = seconds > 0 ? seconds : DEFAULT_SECONDS;
    wait_for_other_lease(&lease);
    if (!begin(&lease))
        FAIL("cannot switch sampling on in process %d (%s): %s", remote->pid, remote->name,
             strerror(errno));
    say("sampling %s (pid %d) for %g s; Ctrl-C ends it early", remote->name, remote->pid, seconds);
    const char *early = sample(&lease, seconds, snapshot);
    if (WRITE(&lease, lease_end, 0))
        tell_process(&lease);
    if (isatty(STDERR_FILENO))
        fputs("\r\033[K", stderr);
    if (early && !snapshot->table)
        FAIL("no samples of process %d (%s): %s", remote->pid, remote->name, early);
    if (early)
        say("stopped after %.1f s: %s", snapshot->seconds, early);
    return lease.growth;
}
