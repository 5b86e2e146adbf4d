#include "runtime/adapt.h"

#include "backend/backend.h"
#include "base/libc_calls.h"
#include "base/message.h"
#include "dispatch/routing.h"
#include "host/neighbours.h"
#include "host/operators.h"
#include "host/private_api.h"
#include "runtime/libc_names.h"
#include "runtime/publish.h"

#include <string.h>

void adapt_before_start(void)
{
    /* Call libc's own functions, bypassing other libraries' wrappers. Skipped where off_t or time_t
     * has been widened, because libc's headers then rename some of them. */
#if !defined(__USE_FILE_OFFSET64) || __SIZEOF_LONG__ == 8
#define USE_LIBCS_OWN(name)                                                                        \
    if (object_symbol(objects_libc(), #name, NULL))                                                \
        libc_calls.name = object_function(objects_libc(), #name);
    FOR_EACH_LIBC_CALL(USE_LIBCS_OWN)
#endif
}

/* BoringSSL frees blocks from malloc with sdallocx whenever jemalloc is loaded. sdallocx cannot
 * tell libc's blocks from jemalloc's, so libc must not be the backend. */
static void prefer_jemalloc_if_needed(void)
{
    struct backend jemalloc;
    if (strcmp(backend.name, "libc") != 0 || !backend_load_jemalloc(&jemalloc) ||
        !objects_import("sdallocx"))
        return;
    message_warn("ignoring ALIGNED_BACKEND=libc: the program frees with jemalloc's sdallocx");
    jemalloc.name = "jemalloc";
    backend = jemalloc;
}

/* A plug-in that is opened with RTLD_DEEPBIND gets libc's own malloc and free. If those cannot be
 * pointed at ours, the two heaps would mix. */
static bool heaps_could_mix(void)
{
#ifdef __GLIBC__
    return !settings.libc_is_redirected && strcmp(backend.name, "libc") == 0 &&
           objects_import("dlopen");
#else
    return false;
#endif
}

static void pass_through_if_needed(void)
{
    bool is_possible = backend.allocate_aligned && backend.usable_size && backend.resize &&
                       !settings.exact && settings.huge_from == 0 &&
                       !rules_have_offsets(&settings.rules);
    bool could_mix = heaps_could_mix();
    if (is_possible)
        settings.passthrough |= could_mix || backend.records_calls ||
                                (backend.serves_plain_calls && settings.calls_backend_by_name);
    else if (could_mix)
        message_warn(
            "the system does not let us redirect libc's malloc, so with these options a plug-in "
            "that is opened with RTLD_DEEPBIND would mix two heaps");
}

unsigned adapt_to_host(void)
{
    prefer_jemalloc_if_needed();
    settings.calls_backend_by_name = private_api_is_imported();
    private_api_guard();
    settings.libc_is_redirected = libc_names_redirect();
    pass_through_if_needed();
    /* Keep our operators for --diagnose, which checks the sizes given to delete and names new as a
     * block's origin; and for rules with a library, which must see who called new. */
    if (!settings.diagnose && !rules_have_libraries(&settings.rules))
        operators_withdraw_if_unused();
    enum position position = host_position();
    if (position == BEHIND_ANOTHER)
        publish_behind_another();
    return (position == IN_FRONT ? FACT_IN_FRONT : 0U) |
           (operators_are_all_ours() ? FACT_OWNS_OPERATORS : 0U);
}
