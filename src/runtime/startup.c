#include "runtime/startup.h"

#include "backend/backend.h"
#include "base/lock.h"
#include "base/message.h"
#include "dispatch/callers.h"
#include "heap/heap.h"
#include "host/neighbours.h"
#include "modes/tracked/protocol.h"
#include "modes/tracked/tracked.h"
#include "profile/profile.h"
#include "report/report.h"
#include "runtime/adapt.h"
#include "runtime/fork.h"
#include "runtime/publish.h"
#include "runtime/tuning.h"
#include "stack/unwind.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

static bool dormant;
static THREAD_LOCAL bool starting;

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

bool startup_has_variable(const char *name)
{
    size_t length = strlen(name);
    for (char **entry = environ ? environ : initial_environment(); entry && *entry; entry++) {
        if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=')
            return (*entry)[length + 1] != '\0';
    }
    return false;
}

/* Drops the settings that this backend or kernel cannot honour, and says so. */
static void fit_settings(void)
{
    if (settings.passthrough &&
        !(backend.allocate_aligned && backend.resize && backend.usable_size)) {
        message_warn(
            "ignoring ALIGNED_PASSTHROUGH: %s lacks memalign, realloc or malloc_usable_size",
            backend.name);
        settings.passthrough = false;
    }
    if (settings.huge_from != 0 && !heap_start_huge_pages()) {
        message_warn(HUGE_PAGES_ARE_OFF);
        settings.huge_from = 0;
    }
    const char *purpose = secure_getenv(DIAGNOSE_VARIABLE);
    settings.diagnose = settings.exact && purpose && tracked_start(purpose);
}

static void start_active(void)
{
    /* The backend reads settings of its own, so it needs `environ` too. */
    bool lend_environment = !environ;
    if (lend_environment)
        environ = initial_environment();

    adapt_before_start();
    config_read_environment(&settings);
    backend_select(settings.backend);
    heap_start(!settings.has_huge_pages || settings.huge_from != 0);
    fit_settings();
    unsigned facts = adapt_to_host();
    if (backend.serves_plain_calls || settings.passthrough)
        settings.backend_below = config_plain_limit(&settings);
    if (settings.report)
        report_prepare();
    unwind_start();
    callers_start();
    profile_start(&routing, offsetof(struct routing, backend_free));
    tuning_start();
    routing_add_facts(FACT_STARTED | facts | (settings.report ? FACT_COUNTS : 0) |
                      (profile_is_on() ? FACT_HAS_SAMPLES : 0));
    publish_serving();

    /* These may allocate. */
    if (backend.start)
        backend.start(settings.backend_below == 0 && !settings.passthrough);
    fork_register_handlers();
    if (lend_environment)
        environ = NULL;
}

static void start_dormant(void)
{
    settings.passthrough = true;
    settings.backend_below = SIZE_MAX;
    backend_select_process();
    routing_add_facts(FACT_STARTED);
    publish_dormant();
}

void startup_run(void)
{
    static struct lock lock;
    if (starting)
        return;
    int saved_errno = errno;
    starting = true;
    lock_acquire(&lock);
    if (!startup_is_done()) {
        settings = CONFIG_DEFAULTS;
        dormant = dormant || host_has_checker() || objects_is_second_copy();
        if (dormant)
            start_dormant();
        else
            start_active();
    }
    lock_release(&lock);
    starting = false;
    errno = saved_errno;
}

void startup_stay_dormant(void)
{
    dormant = true;
    publish_dormant();
}

static void start_own_heap(void)
{
    startup_stay_dormant();
    startup_ensure();
    heap_start(true);
    tuning_start();
    fork_register_handlers();
    callers_start();
    routing_add_facts(FACT_HAS_OWN_HEAP);
}

void startup_own_heap(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_own_heap);
}

bool startup_is_in_progress(void)
{
    return starting && !dormant;
}

bool startup_is_active(void)
{
    return startup_is_done() && !dormant;
}
