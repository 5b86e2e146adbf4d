#include "host/private_api.h"

#include "backend/backend.h"
#include "base/message.h"
#include "dispatch/slow.h"
#include "host/rebind.h"

/* The backend's real functions. Only jemalloc's take flags; the others ignore that argument. */
static struct {
    void (*release)(void *block, int flags);
    size_t (*usable_size)(const void *block, int flags);
    void *(*resize)(void *block, size_t size, int flags);
    size_t (*resize_in_place)(void *block, size_t size, size_t extra, int flags);
} real;

enum { MALLOCX_ALIGN_MASK = 0x3f, MALLOCX_ZERO = 0x40 };

static void guarded_dallocx(void *block, int flags)
{
    if (dispatch_owns(block))
        dispatch_free(block);
    else
        real.release(block, flags);
}

static void guarded_sdallocx(void *block, size_t size, int flags)
{
    (void)size;
    guarded_dallocx(block, flags);
}

/* It also stands in for the forms that take a size or an alignment. */
static void guarded_free(void *block)
{
    guarded_dallocx(block, 0);
}

static size_t guarded_usable_size(void *block)
{
    return dispatch_owns(block) ? dispatch_usable_size(block) : real.usable_size(block, 0);
}

static void *guarded_rallocx(void *block, size_t size, int flags)
{
    if (!dispatch_owns(block))
        return real.resize(block, size, flags);
    size_t kept = dispatch_usable_size(block);
    unsigned log = flags & MALLOCX_ALIGN_MASK;
    char *moved =
        dispatch_serve(block, size, log ? (size_t)1 << log : 0, ENTRY_REALLOC, RETURN_ADDRESS());
    size_t usable = dispatch_usable_size(moved);
    if ((flags & MALLOCX_ZERO) && usable > kept)
        memset(moved + kept, 0, usable - kept);
    return moved;
}

static void *guarded_realloc(void *block, size_t size)
{
    return guarded_rallocx(block, size, 0);
}

static size_t guarded_xallocx(void *block, size_t size, size_t extra, int flags)
{
    return dispatch_owns(block) ? dispatch_usable_size(block)
                                : real.resize_in_place(block, size, extra, flags);
}

static const struct rebinding guards[] = {
    {"dallocx", guarded_dallocx},
    {"sdallocx", guarded_sdallocx},
    {"sallocx", guarded_usable_size},
    {"rallocx", guarded_rallocx},
    {"xallocx", guarded_xallocx},
    {"mi_free", guarded_free},
    {"mi_cfree", guarded_free},
    {"mi_free_size", guarded_free},
    {"mi_free_aligned", guarded_free},
    {"mi_free_size_aligned", guarded_free},
    {"mi_usable_size", guarded_usable_size},
    {"mi_malloc_size", guarded_usable_size},
    {"mi_malloc_usable_size", guarded_usable_size},
    {"mi_realloc", guarded_realloc},
    {"tc_free", guarded_free},
    {"tc_cfree", guarded_free},
    {"tc_free_sized", guarded_free},
    {"tc_free_aligned_sized", guarded_free},
    {"tc_delete", guarded_free},
    {"tc_delete_sized", guarded_free},
    {"tc_delete_aligned", guarded_free},
    {"tc_delete_sized_aligned", guarded_free},
    {"tc_deletearray", guarded_free},
    {"tc_deletearray_sized", guarded_free},
    {"tc_malloc_size", guarded_usable_size},
    {"MallocExtension_GetAllocatedSize", guarded_usable_size},
    {"tc_realloc", guarded_realloc},
};

static bool is_user(const struct object *object)
{
    return object->dynamic != backend.library.dynamic && !object_is_libaligned(object);
}

static bool is_private(const char *name, const void *this_copy)
{
    /* These functions take no block. The only C++ names that might are tcmalloc's
     * MallocExtension. */
    static const char *const harmless[] = {"nallocx", "mallctl", "malloc_stats_print",
                                           "malloc_conf", "malloc_message"};
    for (size_t i = 0; i < COUNT_OF(harmless); i++) {
        if (strncmp(name, harmless[i], strlen(harmless[i])) == 0)
            return false;
    }
    if (strncmp(name, "_Z", 2) == 0 && !strstr(name, "MallocExtension"))
        return false;
    return object_symbol(&backend.library, name, NULL) && !object_symbol(this_copy, name, NULL) &&
           !object_symbol(objects_libc(), name, NULL);
}

static bool imports_private_api(const struct object *object, void *this_copy)
{
    return is_user(object) && object_imports_any(object, is_private, this_copy);
}

bool private_api_is_imported(void)
{
    if (!backend.library.dynamic)
        return false;
    struct object this_copy = objects_first(object_is_this_copy);
    return objects_find(imports_private_api, &this_copy).dynamic != NULL;
}

static bool is_guarded(const char *name, const void *unused)
{
    (void)unused;
    for (size_t i = 0; i < COUNT_OF(guards); i++) {
        if (name[0] == guards[i].name[0] && strcmp(name, guards[i].name) == 0)
            return true;
    }
    return false;
}

static bool fails_to_rebind(const struct object *object)
{
    return is_user(object) && object_imports_any(object, is_guarded, NULL) &&
           rebind_references(object, &backend.library, guards, COUNT_OF(guards)) == REBIND_REFUSED;
}

static void *first_defined(const char *jemallocs, const char *mimallocs, const char *tcmallocs)
{
    void *function = object_function(&backend.library, jemallocs);
    if (!function)
        function = object_function(&backend.library, mimallocs);
    return function ? function : object_function(&backend.library, tcmallocs);
}

static bool rebind_to_libcs_copiers(const struct object *object, void *copiers)
{
    if (is_user(object))
        rebind_references(object, &backend.library, copiers, 2);
    return false;
}

/* mimalloc 3 has a strdup that does not call malloc, so its blocks would escape the rules. */
static void restore_libcs_strdup(void)
{
    if (!backend.library.dynamic || object_is_libc(&backend.library) ||
        !object_symbol(&backend.library, "strdup", NULL))
        return;
    struct rebinding copiers[] = {{"strdup", object_function(objects_libc(), "strdup")},
                                  {"strndup", object_function(objects_libc(), "strndup")}};
    objects_find(rebind_to_libcs_copiers, copiers);
    rebind_definitions(&backend.library, copiers, COUNT_OF(copiers));
}

void private_api_guard(void)
{
    restore_libcs_strdup();
    real.release = first_defined("dallocx", "mi_free", "tc_free");
    real.usable_size = first_defined("sallocx", "mi_usable_size", "tc_malloc_size");
    real.resize = first_defined("rallocx", "mi_realloc", "tc_realloc");
    real.resize_in_place = object_function(&backend.library, "xallocx");
    if (!real.release || !real.usable_size || !real.resize)
        return;
    struct object refused = objects_first(fails_to_rebind);
    if (refused.dynamic)
        message_warn("the system does not let us guard calls of %s's own functions; if the program "
                     "crashes in one, run it without libaligned",
                     backend.name);
    rebind_definitions(&backend.library, guards, COUNT_OF(guards));
}
