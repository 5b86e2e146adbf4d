/* Finds out, as the library is loaded, whether this copy is the process's malloc; and writes the
 * report at exit.
 *
 * The library is linked with -z initfirst, so this runs before libc's own constructor. It must not
 * call malloc or free by name: a wrapper in front of us is not ready either. */
#include "host/adapt.h"
#include "host/operators.h"
#include "host/sudden_exit.h"
#include "modes/report/report.h"
#include "runtime/startup.h"

static void start_if_serving(void)
{
    if (startup_is_done())
        return;
    enum position position = host_position();
    if (position == BEHIND_LIBC) {
        startup_stay_dormant();
        return;
    }
    operators_are_all_ours();
    /* Behind anything else, the first call that reaches us starts us. */
    if (position != BEHIND_ANOTHER)
        startup_ensure();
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
