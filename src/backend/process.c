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
        return !object_is_this_copy(object) && object_symbol(object, lookup->name, NULL);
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

/* A sanitizer's functions keep these second names even where libaligned.a has taken the first. They
 * need no search, which matters: a sanitizer calls malloc before it lets libc's functions work. */
#define IN_SANITIZER(name)                                                                         \
    extern EXPORT char sanitizers_##name[] __asm__("__interceptor_" #name) __attribute__((weak))
IN_SANITIZER(malloc);
IN_SANITIZER(free);
IN_SANITIZER(calloc);
IN_SANITIZER(memalign);
IN_SANITIZER(realloc);
IN_SANITIZER(malloc_usable_size);
#define FIND(name) (sanitizers_##name ? (void *)sanitizers_##name : find(#name))

void backend_select_process(void)
{
    backend = (struct backend){
        .allocate = FIND(malloc),
        .release = FIND(free),
        .allocate_zeroed = FIND(calloc),
        .allocate_aligned = FIND(memalign),
        .resize = FIND(realloc),
        .usable_size = FIND(malloc_usable_size),
        .serves_plain_calls = true,
        .gives_no_regions = true,
        .name = "process",
    };
}
