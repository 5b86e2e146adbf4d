#include "host/operators.h"

#include "host/rebind.h"

#include <string.h>

#define AS_WITHDRAWAL(form, mangled_name) {mangled_name, NULL},
static const struct rebinding forms[OPERATOR_FORMS] = {FOR_EACH_OPERATOR(AS_WITHDRAWAL)};

static struct {
    void *displaced[OPERATOR_FORMS];
    bool is_replaced;
    bool is_defined_by_others;
} found;

struct walk {
    bool is_behind_us;
    bool is_settled[OPERATOR_FORMS];
};

/* Whether our operators may override the object's: a C++ runtime's behave like ours, and an
 * allocator's would bypass the rules. */
static bool has_ordinary_operators(const struct object *object)
{
    return strncmp(object->soname, "libstdc++.", strlen("libstdc++.")) == 0 ||
           strncmp(object->soname, "libc++", strlen("libc++")) == 0 ||
           object_symbol(object, "malloc", NULL);
}

/* Finds the definition of each form that the program would have got without us. */
static bool note_definitions(const struct object *object, void *context)
{
    struct walk *walk = context;
    walk->is_behind_us |= object_is_this_copy(object);
    if (object_is_libaligned(object))
        return false;
    for (size_t form = 0; form < OPERATOR_FORMS; form++) {
        void *function = walk->is_settled[form] ? NULL : object_function(object, forms[form].name);
        if (!function)
            continue;
        walk->is_settled[form] = found.is_defined_by_others = true;
        if (walk->is_behind_us && has_ordinary_operators(object))
            continue;
        found.is_replaced = true;
        found.displaced[form] = walk->is_behind_us ? function : NULL;
    }
    return false;
}

/* Needs no lock: our constructor calls this before the program can start a thread. */
static void look_once(void)
{
    static bool has_looked;
    if (LIKELY(has_looked))
        return;
    has_looked = true;
    objects_find(note_definitions, &(struct walk){0});
}

void *operator_displaced(enum operator_form form)
{
    look_once();
    return found.displaced[form];
}

bool operators_are_all_ours(void)
{
    look_once();
    return !found.is_replaced;
}

static bool is_operator(const char *name, const void *unused)
{
    (void)unused;
    return strncmp(name, "_Zn", 3) == 0 || strncmp(name, "_Zd", 3) == 0;
}

static bool uses_operators(const struct object *object)
{
    return !object_is_libaligned(object) && object_imports_any(object, is_operator, NULL);
}

void operators_withdraw_if_unused(void)
{
    look_once();
    if (found.is_defined_by_others || objects_first(uses_operators).dynamic)
        return;
    struct object this_copy = objects_first(object_is_this_copy);
    rebind_definitions(&this_copy, forms, OPERATOR_FORMS);
}
