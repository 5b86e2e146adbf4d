/* Whatever serves malloc in this process. A dlopened copy of the library forwards to it, so that a
 * caller who takes posix_memalign from our handle still gets blocks of the one heap. */
#include "backend/backend.h"

struct lookup {
    const char *name;
    bool is_skipping; /* until this copy is passed */
};

static bool defines(const struct object *object, void *context)
{
    struct lookup *lookup = context;
    if (!lookup->is_skipping)
        return object_symbol(object, lookup->name, NULL) != NULL;
    lookup->is_skipping = !object_is_this_copy(object);
    return false;
}

/* Not by dlopen and dlsym, which a static program cannot link without a warning. A second copy is
 * reached when the first one's backend forwards by RTLD_NEXT, and must pass that call on. */
static void *find(const char *name)
{
    struct object first = objects_find(defines, &(struct lookup){name, objects_is_second_copy()});
    return object_function(&first, name);
}

void backend_select_process(void)
{
    backend = (struct backend){
        .allocate = find("malloc"),
        .release = find("free"),
        .allocate_zeroed = find("calloc"),
        .allocate_aligned = find("memalign"),
        .resize = find("realloc"),
        .usable_size = find("malloc_usable_size"),
        .serves_plain_calls = true,
        .is_only_borrowed = true,
        .name = "process",
    };
}
