/* Whatever serves malloc in this process. A dlopened copy of the library forwards to it, so that a
 * caller who takes posix_memalign from our handle still gets blocks of the one heap. */
#include "backend/backend.h"

#include <dlfcn.h>

void backend_select_process(void)
{
    void *program = dlopen(NULL, RTLD_LAZY);
    backend = (struct backend){
        .allocate = dlsym(program, "malloc"),
        .release = dlsym(program, "free"),
        .allocate_zeroed = dlsym(program, "calloc"),
        .allocate_aligned = dlsym(program, "memalign"),
        .resize = dlsym(program, "realloc"),
        .usable_size = dlsym(program, "malloc_usable_size"),
        .serves_plain_calls = true,
        .is_only_borrowed = true,
        .name = "process",
    };
}
