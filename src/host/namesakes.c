#include "host/namesakes.h"

#include "host/rebind.h"

#include <errno.h>
#include <string.h>

struct search {
    struct shared_name *name;
    const void *caller;
    struct object this_copy;
    const struct object *user;
    bool caller_is_linked_to_us;
    void *callers_namesake;
};

static bool is_namesake(const struct object *object, void *context)
{
    const struct search *search = context;
    return object_symbol(object, search->name->text, NULL) && !object_contains_libaligned(object);
}

static bool is_needed_namesake(const struct object *object, void *context)
{
    const struct search *search = context;
    return is_namesake(object, context) &&
           object_needs(search->user, *object->soname ? object->soname : object->path);
}

/* The definition that the object was built to call: its own; or else that of a library that it
 * depends on; or else, unless it was linked to libaligned, any namesake. NULL if there is none. */
static void *intended_definition(const struct object *object, struct search *search,
                                 bool is_linked_to_us)
{
    search->user = object;
    struct object definer =
        is_namesake(object, search) ? *object : objects_find(is_needed_namesake, search);
    if (!definer.dynamic && !is_linked_to_us && object_imports(object, search->name->text))
        definer = objects_find(is_namesake, search);
    return object_function(&definer, search->name->text);
}

static bool rebind_in(const struct object *object, void *context)
{
    struct search *search = context;
    bool is_linked_to_us = object_needs(object, "libaligned.so.0");
    struct rebinding meant = {search->name->text,
                              intended_definition(object, search, is_linked_to_us)};
    if (object_holds(object, search->caller)) {
        search->callers_namesake = meant.function;
        search->caller_is_linked_to_us = is_linked_to_us && object_imports(object, meant.name);
    }
    if (meant.function &&
        rebind_references(object, &search->this_copy, &meant, 1) != REBIND_NONE_FOUND) {
        PUBLISH(search->name->last_namesake, meant.function);
        search->name->rebindings++;
    }
    return false;
}

void *namesake_search(struct shared_name *name, const void *caller)
{
    unsigned rebindings = name->rebindings;
    int saved_errno = errno;
    struct search search = {
        .name = name, .caller = caller, .this_copy = objects_first(object_is_this_copy)};
    if (objects_find(is_namesake, &search).dynamic)
        objects_find(rebind_in, &search);
    errno = saved_errno;
    if (search.callers_namesake)
        return search.callers_namesake;
    /* After a tail call, the return address is not in the calling object. If this search has just
     * rebound some object, assume that the call came from that one. */
    if (name->rebindings != rebindings && !search.caller_is_linked_to_us)
        return ACQUIRE(name->last_namesake);
    POKE(name->our_callers[(uintptr_t)caller % COUNT_OF(name->our_callers)], caller);
    return NULL;
}
