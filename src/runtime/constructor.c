/* Finds out, as the library is loaded, whether this copy is the process's malloc; and writes the
 * report at exit.
 *
 * The library is linked with -z initfirst, so this runs before any other constructor can register
 * a fork handler. libc's own constructor has not run either. */
#include "modes/report/report.h"
#include "runtime/startup.h"

#include <link.h>
#include <stdlib.h>
#include <string.h>

/* The linker defines it in each object. */
extern HIDDEN const char our_dynamic_section[] __asm__("_DYNAMIC");

enum first_loaded { FIRST_IS_UNKNOWN, FIRST_IS_US, FIRST_IS_LIBC };

static int classify_object(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size;
    (void)unused;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_DYNAMIC &&
            object->dlpi_addr + segment->p_vaddr == (uintptr_t)our_dynamic_section)
            return FIRST_IS_US;
    }
    bool is_libc = strstr(object->dlpi_name, "/libc.so") || strstr(object->dlpi_name, "/ld-musl-");
    return is_libc ? FIRST_IS_LIBC : FIRST_IS_UNKNOWN;
}

__attribute__((constructor)) static void start_if_active(void)
{
    /* A copy that was loaded after libc is not the process's malloc. Calling free would not tell:
     * under RTLD_DEEPBIND our own calls always reach us. */
    if (!startup_is_done() && dl_iterate_phdr(classify_object, NULL) == FIRST_IS_LIBC)
        startup_stay_dormant();
    else
        free(NULL); /* Harmless in any allocator, and starts this copy if the call arrives here. */
}

__attribute__((destructor)) static void report_at_exit(void)
{
    if (settings.report)
        report_write();
}
