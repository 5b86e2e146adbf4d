#include "host/adapt.h"

#include "backend/backend.h"
#include "base/libc_calls.h"
#include "base/message.h"
#include "host/by_caller.h"
#include "host/libc_names.h"
#include "host/operators.h"
#include "host/private_api.h"
#include "host/quiet_calls.h"
#include "runtime/publish.h"
#include "runtime/startup.h"

#include <string.h>

static bool note_position(const struct object *object, void *context)
{
    enum position *position = context;
    if (object_is_this_copy(object))
        return true;
    if (object_is_libc(object)) {
        *position = BEHIND_LIBC;
        return true;
    }
    if (*position != BEHIND_ANOTHER &&
        (object_symbol(object, "malloc", NULL) || object_symbol(object, "free", NULL) ||
         object_symbol(object, "posix_memalign", NULL)))
        *position = object_imports(object, "__libc_malloc") ? BEHIND_WRAPPERS : BEHIND_ANOTHER;
    return false;
}

enum position host_position(void)
{
    enum position position = IN_FRONT;
    objects_find(note_position, &position);
    return position;
}

void host_before_start(void)
{
    /* Where off_t or time_t has been widened, libc's headers have renamed some of these. */
#if !defined(__USE_FILE_OFFSET64) || __SIZEOF_LONG__ == 8
#define USE_LIBCS_OWN(name)                                                                        \
    if (object_symbol(objects_libc(), #name, NULL))                                                \
        libc_calls.name = object_function(objects_libc(), #name);
    FOR_EACH_LIBC_CALL(USE_LIBCS_OWN)
#endif
}

static bool imports_sdallocx(const struct object *object, void *unused)
{
    (void)unused;
    return object_imports(object, "sdallocx");
}

/* BoringSSL frees blocks from malloc with sdallocx whenever jemalloc is loaded, and nothing can
 * tell libc's blocks from jemalloc's there. */
static void prefer_jemalloc_if_needed(void)
{
    struct backend jemalloc;
    if (strcmp(backend.name, "libc") != 0 || !backend_load_jemalloc(&jemalloc) ||
        !objects_find(imports_sdallocx, NULL).dynamic)
        return;
    message_warn("ignoring ALIGNED_BACKEND=libc: the program frees with jemalloc's sdallocx");
    jemalloc.name = "jemalloc";
    backend = jemalloc;
}

bool host_after_choosing_backend(void)
{
    prefer_jemalloc_if_needed();
    bool can_pass_through = backend.serves_plain_calls && backend.allocate_aligned &&
                            backend.usable_size && !settings.exact && settings.huge_from == 0 &&
                            !rules_have_offsets(&settings.rules);
    settings.calls_backend_by_name = private_api_is_imported();
    settings.passthrough |= can_pass_through && settings.calls_backend_by_name;
    private_api_guard();
    quiet_calls_install();
    settings.libc_is_redirected = libc_names_redirect();
    /* --diagnose checks the sizes that delete is given, and names new as a block's origin. A rule
     * must see who called new, and not the C++ runtime's call of malloc. */
    bool has_libraries = rules_have_libraries(&settings.rules);
    if (!settings.diagnose && !has_libraries)
        operators_withdraw_if_unused();
    enum position position = host_position();
    if (position == BEHIND_ANOTHER)
        publish_behind_another();
    bool owns_operators = operators_are_all_ours() && position == IN_FRONT;
    if (has_libraries && position == IN_FRONT)
        by_caller_rebind(owns_operators);
    return owns_operators;
}
