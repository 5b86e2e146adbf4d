#include "dispatch/libraries.h"

#include "base/loaded/loader.h"
#include "base/loaded/mapped_file.h"
#include "config/config.h"

#include <sys/auxv.h>

enum { KNOWN_MAX = 2048, PROBES = 16, SET_BITS = 16 };

/* A cache. Each word holds an object's hash, and in its low SET_BITS the rules that name it. */
static _Atomic uint64_t known[KNOWN_MAX];

static const char *program_path;
/* In a static program, every caller is the program. */
static bool is_static;
static rule_set of_static_program;

static rule_set look_up_names(const char *path, const void *address)
{
    const char *slash = strrchr(path, '/');
    rule_set named = rules_naming(&settings.rules, slash ? slash + 1 : path);
    char real_name[RULE_LIBRARY_MAX + 1];
    if (named != rules_naming(&settings.rules, NULL) &&
        mapped_file_name(address, real_name, sizeof real_name))
        named |= rules_naming(&settings.rules, real_name);
    return named;
}

/* Never zero, which marks an empty entry. Includes the path, because another object may later be
 * loaded at the same address. */
static uint64_t hash_of(const struct object *object)
{
    uint64_t hash = scramble(scramble(object->base) + (uintptr_t)object->dynamic);
    for (const char *letter = object->path; *letter != '\0'; letter++)
        hash = hash * 131 + (unsigned char)*letter;
    return scramble(hash) >> SET_BITS | UINT64_C(1) << (63 - SET_BITS);
}

static rule_set rules_of(const struct object *object)
{
    uint64_t hash = hash_of(object);
    _Atomic uint64_t *place = NULL;
    for (size_t probe = 0; probe < PROBES; probe++) {
        place = &known[(hash + probe) % KNOWN_MAX];
        uint64_t word = LOAD_RELAXED(*place);
        if (word >> SET_BITS == hash)
            return (rule_set)word;
        if (word == 0)
            break;
    }
    /* If every probed entry was taken, this evicts the last one. */
    rule_set named = look_up_names(object->path[0] ? object->path : program_path, object->dynamic);
    STORE_RELAXED(*place, hash << SET_BITS | named);
    return named;
}

static bool learn(const struct object *object)
{
    rules_of(object);
    return false;
}

void libraries_learn_names(void)
{
    if (loader_can_be_locked())
        objects_first(learn);
}

void libraries_start(void)
{
    const char *path = (const char *)getauxval(AT_EXECFN);
    program_path = path ? path : "";
    is_static = !objects_libc()->dynamic;
    if (is_static)
        of_static_program = look_up_names(program_path, (const void *)libraries_start);
    else
        libraries_learn_names();
}

bool libraries_at(const void *address, rule_set *libraries)
{
    *libraries = of_static_program;
    if (is_static)
        return true;
    struct object object = loader_object_at(address);
    if (object.dynamic)
        *libraries = rules_of(&object);
    return object.dynamic != NULL;
}
