/* The program and the libraries that are loaded, and their dynamic symbols.
 *
 * dlsym cannot search one object alone, and allocates when it finds nothing. Nothing here
 * allocates. */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <string.h>

struct object {
    const char *path;
    const char *soname; /* empty if it has none */
    uintptr_t base;
    const ElfW(Phdr) *segments;
    size_t segment_count;
    const ElfW(Dyn) *dynamic;
    ElfW(Sym) *symbols;
    const char *strings;
    const uint32_t *gnu_hash;
    const uint32_t *hash;
};

/* Calls `visit` in the order in which symbols are looked up, until it returns true. Returns that
 * object, or one with no `dynamic` if there was none. */
struct object objects_find(bool (*visit)(const struct object *object, void *context),
                           void *context);

/* The same for a test that needs no context, and for the first object that defines a name. */
typedef bool object_test(const struct object *object);
struct object objects_first(object_test *test);
struct object objects_definer_of(const char *name);

bool object_is_libc(const struct object *object);
bool object_is_program(const struct object *object);
bool object_is_this_copy(const struct object *object);
/* Any copy, of any release. */
bool object_is_libaligned(const struct object *object);

static inline bool objects_path_is_libaligned(const char *path)
{
    return strstr(path, "/libaligned.so") || strstr(path, "/libaligned-preload.so");
}

/* Any copy, or a program or library that has linked libaligned.a. */
bool object_contains_libaligned(const struct object *object);

/* The C library. It has no `dynamic` in a static program. */
const struct object *objects_libc(void);

/* Whether any object but libaligned needs this name from another. */
bool objects_import(const char *name);

/* Whether this copy lies between another copy and libc, as a linked one does under the launcher. */
bool objects_is_second_copy(void);

/* The next definition of the name after `previous`, which may be NULL. A name can have several
 * versions. */
ElfW(Sym) *object_symbol(const struct object *object, const char *name, const ElfW(Sym) *previous);

/* NULL if the object does not define it. */
void *object_function(const struct object *object, const char *name);

/* Whether `matches` holds for any name that the object needs from another. */
bool object_imports_any(const struct object *object,
                        bool (*matches)(const char *name, const void *context),
                        const void *context);
bool object_imports(const struct object *object, const char *name);

bool object_holds(const struct object *object, const void *address);
/* Whether the object was linked to this library. */
bool object_needs(const struct object *object, const char *soname);

/* The value of an entry in its dynamic section, or 0; and that value as an address, or NULL. */
size_t object_value(const struct object *object, long tag);
void *object_table(const struct object *object, long tag);
