#include "host/neighbours.h"

#include "base/compiler.h"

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

/* Part of the public interface of every sanitizer that has a malloc. */
extern EXPORT char sanitizers_size[] __asm__("__sanitizer_get_allocated_size")
    __attribute__((weak));

static bool is_valgrinds_malloc(const struct object *object)
{
    return strstr(object->path, "/vgpreload_") && !strstr(object->path, "/vgpreload_core-");
}

bool host_has_sanitizer(void)
{
    return sanitizers_size != NULL;
}

bool host_has_checker(void)
{
    return host_has_sanitizer() || objects_first(is_valgrinds_malloc).dynamic;
}

/* A library that imports dlsym and does not define malloc_usable_size is taken for a wrapper, such
 * as a profiler, that forwards to the next malloc. */
struct object host_allocator_in_front(void)
{
    struct object first = objects_definer_of("malloc");
    if (!first.dynamic || object_contains_libaligned(&first) ||
        object_imports(&first, "__libc_malloc"))
        return (struct object){0};
    bool may_wrap =
        object_imports(&first, "dlsym") && !object_symbol(&first, "malloc_usable_size", NULL);
    return may_wrap ? (struct object){0} : first;
}
