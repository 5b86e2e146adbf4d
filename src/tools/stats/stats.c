#include "tools/stats/stats.h"

#include "tools/common/children.h"
#include "tools/common/fail.h"
#include "tools/common/sums.h"
#include "tools/stats/print.h"

#include <errno.h>
#include <string.h>

static void add_copy(const struct remote *remote, struct copy *copy, struct snapshot *snapshot)
{
    struct descriptor descriptor = copies_read_descriptor(remote, copy);
    size_t sums[GAUGE_COUNT];
    if (!sums_read(remote, descriptor.gauges, sums))
        copies_fail_as_unreadable(remote);
    struct gauge_result result = gauges_reconcile(sums);
    snapshot->live += result.live;
    snapshot->kept += result.kept;
    snapshot->held += sums[GAUGE_HELD];
    if (snapshot->library && descriptor.state <= snapshot->descriptor.state)
        return;
    snapshot->descriptor = descriptor;
    snapshot->library = copy->path;
    remote_read_text(remote, descriptor.release, snapshot->release, sizeof snapshot->release);
    if (descriptor.state == STATE_SERVING) {
        remote_read_text(remote, descriptor.backend, snapshot->backend, sizeof snapshot->backend);
        remote_read_text(remote, descriptor.rules, snapshot->rules, sizeof snapshot->rules);
    }
    /* Had the process ended meanwhile, those texts would be empty. */
    copies_read_descriptor(remote, copy);
}

static void take_snapshot(const struct remote *remote, struct snapshot *snapshot)
{
    static struct copies copies;
    children_require_copies(remote, &copies);
    for (size_t i = 0; i < copies.count; i++)
        add_copy(remote, &copies.copy[i], snapshot);
    snapshot->copies = copies.count;
}

int stats_show(int pid, bool as_json)
{
    struct remote remote = remote_open(pid, false);
    struct snapshot snapshot = {0};
    take_snapshot(&remote, &snapshot);
    remote_close(&remote);
    snapshot.children = children_find(pid);
    if (as_json)
        snapshot_print_json(&remote, &snapshot);
    else
        snapshot_print_text(&remote, &snapshot);
    if (fflush(stdout) != 0 || ferror(stdout))
        FAIL("write error: %s", strerror(errno));
    return snapshot.descriptor.state == STATE_SERVING ? EXIT_SUCCESS : EXIT_FAILURE;
}
