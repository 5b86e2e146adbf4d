#include "tools/stats/stats.h"

#include "tools/common/children.h"
#include "tools/common/fail.h"
#include "tools/common/sums.h"
#include "tools/stats/print.h"

#include <errno.h>
#include <string.h>

static void describe(const struct remote *remote, const struct copy *copy,
                     struct snapshot *snapshot)
{
    const struct descriptor *descriptor = &copy->descriptor;
    snapshot->descriptor = *descriptor;
    snapshot->library = copy->path;
    remote_read_text(remote, descriptor->release, snapshot->release, sizeof snapshot->release);
    if (descriptor->state == STATE_SERVING) {
        remote_read_text(remote, descriptor->backend, snapshot->backend, sizeof snapshot->backend);
        remote_read_text(remote, descriptor->rules, snapshot->rules, sizeof snapshot->rules);
    }
}

int stats_show(int pid, bool as_json)
{
    static struct remote remote;
    static struct copies copies;
    remote = remote_open(pid, false);
    children_require_copies(&remote, &copies);
    struct snapshot snapshot = {.copies = copies.count};
    for (const struct copy *copy = copies.copy; copy < copies.copy + copies.count; copy++) {
        if (copy == copies.copy || copy->descriptor.state > snapshot.descriptor.state)
            describe(&remote, copy, &snapshot);
        /* This comes last, so that it fails if the process ended while the texts were read. */
        struct gauge_result heap;
        if (!sums_read(&remote, copy->descriptor.gauges, &heap))
            copies_fail_as_unreadable(&remote);
        snapshot.live += heap.live;
        snapshot.kept += heap.kept;
        snapshot.held += heap.held;
    }
    snapshot.children = children_find(pid);
    if (as_json)
        snapshot_print_json(&remote, &snapshot);
    else
        snapshot_print_text(&remote, &snapshot);
    if (fflush(stdout) != 0 || ferror(stdout))
        FAIL("write error: %s", strerror(errno));
    return snapshot.descriptor.state == STATE_SERVING ? EXIT_SUCCESS : EXIT_FAILURE;
}
