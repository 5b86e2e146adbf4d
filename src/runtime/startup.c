#include "runtime/startup.h"

#include "backend/backend.h"
#include "base/message.h"
#include "heap/heap.h"
#include "modes/report/report.h"
#include "modes/tracked/protocol.h"
#include "runtime/fork.h"
#include "runtime/routing.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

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
    /* The backend reads settings of its own, so it needs `environ` too. */
    bool lend_environment = !environ;
    if (lend_environment)
        environ = initial_environment();

    config_read_environment(&settings);
    settings.diagnose = settings.exact && secure_getenv(DIAGNOSE_VARIABLE);
    backend_select(settings.backend);
    heap_start();
    if (settings.huge_from != 0 && !heap_start_huge_pages()) {
        message_warn(HUGE_PAGES_ARE_OFF);
        settings.huge_from = 0;
    }
    if (settings.report)
        report_prepare();
    routing_start(&settings);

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
    routing_start(&settings);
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
