#include "runtime/fork.h"

#include "heap/heap.h"
#include "modes/counted/counters.h"
#include "modes/report/report.h"
#include "modes/tracked/history.h"
#include "runtime/routing.h"

#include <pthread.h>

#if __has_include(<sys/single_threaded.h>)
#include <sys/single_threaded.h>
#define IS_SINGLE_THREADED __libc_single_threaded
#else
#define IS_SINGLE_THREADED false
#endif

/* glibc's fork locks its list of streams after our handler has run. Whoever holds that list may be
 * waiting for a stream whose holder is in malloc, so the list must be locked first. */
#ifdef __GLIBC__
void lock_streams(void) __asm__("_IO_list_lock");
void unlock_streams(void) __asm__("_IO_list_unlock");
void unlock_streams_in_child(void) __asm__("_IO_list_resetlock");
#else
#define lock_streams() (void)0
#define unlock_streams() (void)0
#define unlock_streams_in_child() (void)0
#endif

static void visit_locks(lock_visitor *visit)
{
    history_visit_locks(visit);
    heap_visit_locks(visit);
}

static void prepare(void)
{
    /* With one thread no lock is needed. Taking one would deadlock if fork was called by a signal
     * handler that interrupted its holder. */
    if (IS_SINGLE_THREADED)
        return;
    lock_streams();
    visit_locks(lock_acquire);
    lock_holding_all = true;
}

/* False if none was taken. */
static bool release_locks(void)
{
    if (!lock_holding_all)
        return false;
    lock_holding_all = false;
    visit_locks(lock_release);
    return true;
}

static void resume_in_parent(void)
{
    if (release_locks())
        unlock_streams();
}

static void resume_in_child(void)
{
    heap_after_fork_in_child();
    if (LOAD_RELAXED(routing.is_counting))
        counters_reset();
    report_after_fork_in_child();
    if (release_locks())
        unlock_streams_in_child();
}

void fork_register_handlers(void)
{
    pthread_atfork(prepare, resume_in_parent, resume_in_child);
}
