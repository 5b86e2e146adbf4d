#include "host/cxx_runtime.h"

#include "base/compiler.h"
#include "base/message.h"

#include <dlfcn.h>
#include <stddef.h>

#define GET_NEW_HANDLER "_ZSt15get_new_handlerv"
#define ALLOCATE_EXCEPTION "__cxa_allocate_exception"
#define THROW "__cxa_throw"
#define BAD_ALLOC_TYPE "_ZTISt9bad_alloc"
#define BAD_ALLOC_VTABLE "_ZTVSt9bad_alloc"

/* A program with a static runtime exports these only if a library that it links refers to them. */
#define REFER_TO(name)                                                                             \
    extern EXPORT const char name##_symbol[] __asm__(name) __attribute__((weak));                  \
    __attribute__((used)) static const void *const name##_reference = name##_symbol
REFER_TO(GET_NEW_HANDLER);
REFER_TO(ALLOCATE_EXCEPTION);
REFER_TO(THROW);
REFER_TO(BAD_ALLOC_TYPE);
REFER_TO(BAD_ALLOC_VTABLE);

typedef void new_handler(void);

void *cxx_runtime_definition(const char *mangled_name)
{
    static const char *const runtimes[] = {"libstdc++.so.6", "libc++.so.1"};
    static void *_Atomic runtime;
    /* A plug-in's runtime is not in the global scope, and can be reached only by its handle. */
    for (size_t i = 0; i < COUNT_OF(runtimes) && !runtime; i++)
        runtime = dlopen(runtimes[i], RTLD_LAZY | RTLD_NOLOAD);
    return runtime ? dlsym(runtime, mangled_name) : NULL;
}

/* Looks the symbol up from the caller's own object. A plug-in may have a static C++ runtime, and
 * then cannot catch what another runtime throws. */
static void *find_from_caller(const void *caller, const char *mangled_name)
{
    Dl_info object;
    void *handle =
        dladdr(caller, &object) ? dlopen(object.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (!handle)
        return NULL;
    void *definition = dlsym(handle, mangled_name);
    dlclose(handle);
    return definition;
}

/* The global scope comes first, as for the caller itself. That lookup needs no memory. */
static void *find(const void *caller, const char *mangled_name)
{
    void *definition = dlsym(RTLD_DEFAULT, mangled_name);
    if (!definition)
        definition = find_from_caller(caller, mangled_name);
    return definition ? definition : cxx_runtime_definition(mangled_name);
}

/* Builds and throws the exception by the Itanium C++ ABI, because a static runtime often lacks
 * std::__throw_bad_alloc. */
void cxx_throw_bad_alloc(const void *caller)
{
    void *(*allocate)(size_t) = find(caller, ALLOCATE_EXCEPTION);
    void (*cxa_throw)(void *exception, void *type, void *destructor) = find(caller, THROW);
    void *type = find(caller, BAD_ALLOC_TYPE);
    void **vtable = find(caller, BAD_ALLOC_VTABLE);
    if (allocate && cxa_throw && type && vtable) {
        void **exception = allocate(sizeof *exception);
        /* The vtable pointer skips the first two entries: the offset to top and the type_info. */
        *exception = vtable + 2;
        cxa_throw(exception, type, NULL);
    }
    message_abort("operator new failed, and found no C++ runtime to throw from; called at", caller);
}

void cxx_handle_failed_new(const void *caller)
{
    new_handler *(*get_new_handler)(void) = find(caller, GET_NEW_HANDLER);
    new_handler *handler = get_new_handler ? get_new_handler() : NULL;
    if (!handler)
        cxx_throw_bad_alloc(caller);
    handler();
}
