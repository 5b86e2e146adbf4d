#include "tools/common/children.h"

#include "base/text.h"
#include "base/units.h"
#include "tools/common/fail.h"
#include "tools/common/sums.h"

#include <errno.h>
#include <glob.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CHILDREN_MAX = 4096, CHILDREN_SHOWN = 20 };

/* Reading a process exits at the first problem, so each is read by a forked copy of this one. */
static _Noreturn void add_in_fork(struct children *children, int pid)
{
    static struct copies copies;
    close(STDERR_FILENO);
    struct remote remote = remote_open(pid, false);
    copies_find(&remote, &copies);
    const struct copy *copy = copies_serving(&copies);
    struct gauge_result heap;
    if (copy && sums_read(&remote, copy->descriptor.gauges, &heap)) {
        struct child *child = &children->child[children->count++];
        *child = (struct child){.pid = pid,
                                .live = heap.live,
                                .backend_serves = copy->descriptor.flags & FLAG_BACKEND_SERVES};
        memcpy(child->name, remote.name, sizeof child->name);
    }
    _exit(EXIT_SUCCESS);
}

// NOLINTNEXTLINE(misc-no-recursion): processes form a tree
static void add_children_of(struct children *children, int parent)
{
    char *directory = format_text("/proc/%d/", parent);
    char *pattern = format_text("%stask/*/children", directory);
    glob_t lists = {0};
    glob(pattern, GLOB_NOSORT, NULL, &lists);
    for (size_t i = 0; i < lists.gl_pathc; i++) {
        char *list = proc_read(parent, lists.gl_pathv[i] + strlen(directory), NULL);
        char *rest = list;
        for (int pid = 0; (pid = (int)strtol(rest, &rest, 10)) > 0;) {
            if (pid == getpid() || children->count == CHILDREN_MAX)
                continue;
            pid_t reader = fork();
            if (reader == 0)
                add_in_fork(children, pid);
            if (reader > 0)
                waitpid(reader, NULL, 0);
            add_children_of(children, pid);
        }
        free(list);
    }
    globfree(&lists);
    free(pattern);
    free(directory);
}

static int by_falling_size(const void *a, const void *b)
{
    size_t first = ((const struct child *)a)->live;
    size_t second = ((const struct child *)b)->live;
    return (first < second) - (first > second);
}

const struct children *children_find(int pid)
{
    struct children *children =
        mmap(NULL, sizeof *children + CHILDREN_MAX * sizeof *children->child,
             PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (children == MAP_FAILED)
        FAIL("cannot list the children of process %d: %s", pid, strerror(errno));
    fflush(stdout);
    add_children_of(children, pid);
    qsort(children->child, children->count, sizeof *children->child, by_falling_size);
    return children;
}

void children_print(FILE *out, const struct children *children)
{
    if (children->count > 0)
        fputs("These children of it run on libaligned, and are not counted. Ask about each by its "
              "id:\n",
              out);
    for (size_t i = 0; i < min_size(children->count, CHILDREN_SHOWN); i++) {
        struct child child = children->child[i];
        fprintf(out, "  pid %-7d %10s live in %s%s\n", child.pid, size_in_units(child.live).text,
                text_make_printable(child.name, ""),
                child.backend_serves ? ", not counting its backend's blocks" : "");
    }
    if (children->count > CHILDREN_SHOWN)
        fprintf(out, "  and %zu that hold less\n", children->count - CHILDREN_SHOWN);
}

void children_require_copies(const struct remote *remote, struct copies *copies)
{
    copies_find(remote, copies);
    if (copies->count > 0)
        return;
    say("process %d (%s) has no libaligned", remote->pid, remote->name);
    children_print(stderr, children_find(remote->pid));
    exit(EXIT_LAUNCHER_FAILED);
}
