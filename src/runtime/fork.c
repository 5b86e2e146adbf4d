#include "runtime/fork.h"

#include "arena/ranges.h"
#include "backend/backend.h"
#include "base/loaded/loader.h"
#include "base/lock.h"
#include "base/os.h"
#include "dispatch/routing.h"
#include "heap/heap.h"
#include "modes/tracked/history.h"
#include "profile/profile.h"
#include "report/counters.h"
#include "report/report.h"

#include <errno.h>
#include <pthread.h>

/* A backend other than libc takes its locks in a fork handler that runs after ours, and glibc then
 * locks its list of stdio streams. That can deadlock: the list's holder may be waiting for a stream
 * whose holder is waiting for the backend. So we lock the list first. */
#ifdef __GLIBC__
void lock_streams(void) __asm__("_IO_list_lock");
void unlock_streams(void) __asm__("_IO_list_unlock");
void unlock_streams_in_child(void) __asm__("_IO_list_resetlock");
#else
#define lock_streams() (void)0
#define unlock_streams() (void)0
#define unlock_streams_in_child() (void)0
#endif

static THREAD_LOCAL struct {
    bool holds_streams;
    bool had_threads;
    bool is_repaired;
    clockid_t parent;
} forking;

/* Identifies the thread, and so tells child from parent. libc derives the clock id from the thread
 * id without a system call. */
static clockid_t own_clock(void)
{
    clockid_t clock = 0;
    pthread_getcpuclockid(pthread_self(), &clock);
    return clock;
}

/* Resets, in the child, the state that the parent's other threads were changing. If there were
 * none, a held lock means that a signal handler forked, and the interrupted code will release
 * it. */
static void repair(void)
{
    lock_before_waiting = NULL;
    if (forking.is_repaired)
        return;
    forking.is_repaired = true;
    int saved_errno = errno;
    profile_after_fork_in_child();
    errno = saved_errno;
    heap_after_fork_in_child(forking.had_threads);
    if (forking.had_threads) {
        loader_after_fork_with_threads();
        history_after_fork_in_child();
        routing_after_fork_in_child();
        ranges_after_fork_in_child();
    }
}

/* Another library's handler may run before ours in the child, and allocate. */
static void repair_if_in_child(void)
{
    if (own_clock() != forking.parent)
        repair();
}

static void prepare(void)
{
    forking.had_threads = !os_is_single_threaded();
    forking.holds_streams = forking.had_threads && !backend.maps_big_blocks;
    if (forking.holds_streams)
        lock_streams();
    forking.is_repaired = false;
    forking.parent = own_clock();
    lock_before_waiting = repair_if_in_child;
}

static void resume_in_parent(void)
{
    lock_before_waiting = NULL;
    if (forking.holds_streams)
        unlock_streams();
}

static void resume_in_child(void)
{
    repair();
    if (routing_has_fact(FACT_COUNTS))
        counters_reset();
    report_after_fork_in_child();
    if (forking.holds_streams)
        unlock_streams_in_child();
}

void fork_register_handlers(void)
{
    pthread_atfork(prepare, resume_in_parent, resume_in_child);
}
