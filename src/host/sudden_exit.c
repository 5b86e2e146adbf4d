#include "host/sudden_exit.h"

#include "base/compiler.h"
#include "host/rebind.h"
#include "report/report.h"

#include <stddef.h>

static void (*libc_exit)(int status);

static void exit_after_total(int status)
{
    report_write_total();
    libc_exit(status);
}

/* Rebinds _exit at run time. Exporting our own would intercept it in every process. */
void sudden_exit_watch(void)
{
    if (!report_owes_total())
        return;
    const struct rebinding names[] = {{"_exit", exit_after_total}, {"_Exit", exit_after_total}};
    const struct object *libc = objects_libc();
    libc_exit = object_function(libc, "_exit");
    if (!libc_exit)
        return;
    struct object program = objects_first(object_is_program);
    rebind_references(&program, libc, names, COUNT_OF(names));
    rebind_definitions(libc, names, COUNT_OF(names));
}
