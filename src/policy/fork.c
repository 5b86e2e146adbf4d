#include "policy/fork.h"

#include "diagnose/history.h"
#include "heap/heap.h"
#include "policy/tables.h"
#include "report/counters.h"

#include <pthread.h>

static void visit_locks(lock_visitor *visit)
{
    history_visit_locks(visit);
    heap_visit_locks(visit);
}

static void prepare(void)
{
    visit_locks(lock_acquire);
    lock_holding_all = true;
}

static void resume(void)
{
    lock_holding_all = false;
    visit_locks(lock_release);
}

static void resume_in_child(void)
{
    thread_after_fork_in_child();
    if (LOAD_RELAXED(tables.observed))
        counters_reset();
    resume();
}

void fork_register_handlers(void)
{
    pthread_atfork(prepare, resume, resume_in_child);
}
