/* Finds out, as the library is loaded, whether this copy is the process's malloc; and writes the
 * report at exit.
 *
 * The library is linked with -z initfirst, so this runs before libc's own constructor. It must not
 * call malloc or free by name: a wrapper in front of us is not ready either. */
#include "base/message.h"
#include "host/neighbours.h"
#include "host/operators.h"
#include "host/sudden_exit.h"
#include "report/report.h"
#include "runtime/startup.h"

#include <sys/auxv.h>

/* The launcher has inspected only the program that it started, and not that program's children. */
static void warn_if_rules_cannot_apply(void)
{
    const char *variable = config_variable(SETTING_MIN_ALIGN);
    struct object allocator = host_allocator_in_front();
    if (allocator.dynamic && !objects_is_second_copy() && startup_has_variable(variable))
        message_warn(
            "ignoring %s: %s has its own malloc, which comes before libaligned's", variable,
            allocator.path[0] != '\0' ? allocator.path : (const char *)getauxval(AT_EXECFN));
}

static void start_if_serving(void)
{
    if (startup_is_done() || host_has_sanitizer())
        return;
    enum position position = host_position();
    if (position == BEHIND_LIBC) {
        startup_stay_dormant();
        return;
    }
    operators_are_all_ours();
    /* Behind another malloc, which may never forward to us, wait for the first call to start up. */
    if (position != BEHIND_ANOTHER)
        startup_ensure();
    else
        warn_if_rules_cannot_apply();
}

__attribute__((constructor)) static void start_at_load(void)
{
    start_if_serving();
    sudden_exit_watch();
}

__attribute__((destructor)) static void report_at_exit(void)
{
    if (settings.report)
        report_write();
}
