#include "tools/trace/ptrace/tracee.h"

#include "tools/common/draft.h"
#include "tools/trace/ptrace/process.h"

#include <stdlib.h>

static struct tracee *buckets[1024];

/* The link that leads to the thread's record, or the one at the end of its bucket. */
static struct tracee **link_to(pid_t thread)
{
    struct tracee **link = &buckets[(size_t)thread % COUNT_OF(buckets)];
    while (*link && (*link)->thread != thread)
        link = &(*link)->next;
    return link;
}

struct tracee *tracee_of(pid_t thread)
{
    static unsigned images;
    struct tracee **link = link_to(thread);
    if (*link)
        return *link;
    pid_t process = (pid_t)proc_field(thread, "status", "Tgid:", 10);
    struct tracee *tracee = *link = or_give_up(malloc(sizeof *tracee));
    *tracee = (struct tracee){.thread = thread,
                              .process = process > 0 ? process : thread,
                              .image = ++images,
                              .call.number = -1};
    return tracee;
}

struct tracee *tracee_process_of(pid_t thread)
{
    return tracee_of(tracee_of(thread)->process);
}

void tracee_forget(pid_t thread)
{
    struct tracee **link = link_to(thread);
    struct tracee *tracee = *link;
    if (tracee)
        *link = tracee->next;
    free(tracee);
}

struct tracee *tracee_after(const struct tracee *tracee)
{
    if (tracee && tracee->next)
        return tracee->next;
    size_t bucket = tracee ? (size_t)tracee->thread % COUNT_OF(buckets) + 1 : 0;
    while (bucket < COUNT_OF(buckets) && !buckets[bucket])
        bucket++;
    return bucket < COUNT_OF(buckets) ? buckets[bucket] : NULL;
}

size_t tracee_count_processes(void)
{
    size_t count = 0;
    for (const struct tracee *tracee = NULL; (tracee = tracee_after(tracee));)
        count += tracee->thread == tracee->process;
    return count;
}
