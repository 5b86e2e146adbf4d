#include "policy/startup.h"

#include "backend/backend.h"
#include "base/message.h"
#include "diagnose/protocol.h"
#include "heap/heap.h"
#include "heap/huge.h"
#include "policy/fork.h"
#include "policy/tables.h"
#include "report/report.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

atomic_bool startup_done;

static bool dormant;

/* glibc sets `environ` in its constructor, which may run after our first call. The kernel left the
 * environment on the stack, behind the argument count and the arguments. */
static char **initial_environment(void)
{
#ifdef __GLIBC__
    extern void *__libc_stack_end; // NOLINT(bugprone-reserved-identifier,cert-dcl*)
    char **word = (char **)__libc_stack_end + 1;
    while (*word)
        word++;
    return word + 1;
#else
    return NULL;
#endif
}

static void start_active(void)
{
    /* Lent to the backend too, which reads settings of its own. */
    bool lend_environment = !environ;
    if (lend_environment)
        environ = initial_environment();

    config_read_environment(&settings);
    settings.diagnose = settings.exact && secure_getenv(DIAGNOSE_VARIABLE);
    backend_select(settings.backend);
    heap_start();
    if (settings.huge_from != 0 && !huge_start()) {
        message_warn(HUGE_PAGES_ARE_OFF);
        settings.huge_from = 0;
    }
    if (settings.report)
        report_prepare();
    if (settings.report || settings.exact)
        tables_close();
    else
        tables_open(&settings);
    atomic_store(&startup_done, true);

    /* These may allocate. */
    if (backend.start)
        backend.start();
    fork_register_handlers();
    if (lend_environment)
        environ = NULL;
}

static void start_dormant(void)
{
    settings.passthrough = true;
    backend_select_process();
    atomic_store(&startup_done, true);
}

bool startup_run(void)
{
    static struct lock lock;
    static THREAD_LOCAL bool starting;
    if (starting)
        return false;
    int saved_errno = errno;
    starting = true;
    lock_acquire(&lock);
    if (!startup_is_done()) {
        settings = CONFIG_DEFAULTS;
        if (dormant)
            start_dormant();
        else
            start_active();
    }
    lock_release(&lock);
    starting = false;
    errno = saved_errno;
    return true;
}

void startup_stay_dormant(void)
{
    dormant = true;
}

bool startup_is_active(void)
{
    return startup_is_done() && !dormant;
}
