#include "cxx_runtime.h"

#include "base/compiler.h"
#include "base/message.h"

#include <dlfcn.h>
#include <stddef.h>

#define THROW_BAD_ALLOC "_ZSt17__throw_bad_allocv"
#define GET_NEW_HANDLER "_ZSt15get_new_handlerv"

typedef void new_handler(void);

/* This reference makes a program with a static runtime export the function when it links us. */
EXPORT new_handler *linked_get_new_handler(void) __asm__(GET_NEW_HANDLER) __attribute__((weak));

static const char *const runtimes[] = {"libstdc++.so.6", "libc++.so.1"};

void *cxx_runtime_definition(const char *mangled_name)
{
    static void *_Atomic runtime;
    /* A plug-in's runtime is not in the global scope, and can be reached only by its handle. */
    for (size_t i = 0; i < COUNT_OF(runtimes) && !runtime; i++)
        runtime = dlopen(runtimes[i], RTLD_LAZY | RTLD_NOLOAD);
    return runtime ? dlsym(runtime, mangled_name) : NULL;
}

/* The global scope comes first: that lookup works even when no memory is left. */
static void *find(const char *mangled_name)
{
    void *function = dlsym(RTLD_DEFAULT, mangled_name);
    return function ? function : cxx_runtime_definition(mangled_name);
}

void cxx_throw_bad_alloc(void)
{
    void (*throw_bad_alloc)(void) = find(THROW_BAD_ALLOC);
    /* Code with a static runtime exports nothing to throw with, but can catch from a shared one. */
    if (!throw_bad_alloc && dlopen(runtimes[0], RTLD_LAZY))
        throw_bad_alloc = find(THROW_BAD_ALLOC);
    if (throw_bad_alloc)
        throw_bad_alloc();
    message_abort("operator new failed, and no C++ runtime is loaded to throw from", NULL);
}

void cxx_handle_failed_new(void)
{
    new_handler *(*get_new_handler)(void) = linked_get_new_handler;
    if (!get_new_handler)
        get_new_handler = find(GET_NEW_HANDLER);
    new_handler *handler = get_new_handler ? get_new_handler() : NULL;
    if (!handler)
        cxx_throw_bad_alloc();
    handler();
}
