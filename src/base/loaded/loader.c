#include "base/loaded/loader.h"

#include "base/compiler.h"

#include <dlfcn.h>
#include <stddef.h>

static struct object loader;
static struct dl_phdr_info program;
static const struct r_debug *debug;
static bool lock_may_be_lost;

/* It takes no lock. glibc has it from 2.35. */
#ifdef DLFO_STRUCT_HAS_EH_DBASE
static __typeof__(_dl_find_object) *find_object;
#endif

static bool holds(const struct object *object, void *address)
{
    return object_holds(object, address);
}

#ifdef __GLIBC__
/* The program may have a copy of the variable, which is never updated. */
static bool is_glibcs_loader(const struct object *object)
{
    return object->path[0] != '\0' && object_symbol(object, "_r_debug", NULL);
}
#endif

static int note_program(struct dl_phdr_info *first, size_t size, void *unused)
{
    (void)size, (void)unused;
    program = (struct dl_phdr_info){.dlpi_addr = first->dlpi_addr,
                                    .dlpi_phdr = first->dlpi_phdr,
                                    .dlpi_phnum = first->dlpi_phnum};
    return 1;
}

void loader_start(void)
{
    dl_iterate_phdr(note_program, NULL);
#ifdef __GLIBC__
    loader = objects_first(is_glibcs_loader);
    debug = object_function(&loader, "_r_debug");
#else
    loader = *objects_libc();
#endif
#ifdef DLFO_STRUCT_HAS_EH_DBASE
    find_object = object_function(objects_libc(), "_dl_find_object");
#endif
}

/* musl's fork takes the lock. glibc's neither takes nor resets it. */
void loader_after_fork_with_threads(void)
{
#ifdef __GLIBC__
    lock_may_be_lost = true;
#endif
}

bool loader_can_be_locked(void)
{
    return !lock_may_be_lost;
}

static struct object from_link_map(const struct link_map *map)
{
    return map ? (struct object){.path = map->l_name, .base = map->l_addr, .dynamic = map->l_ld}
               : (struct object){0};
}

/* The list gives no sizes, but code lies between an object's base and its dynamic section. */
static const struct link_map *search_without_lock(uintptr_t address)
{
    const struct link_map *nearest = NULL;
    for (const struct link_map *map = debug->r_map; map; map = map->l_next) {
        if (address >= map->l_addr && address < (uintptr_t)map->l_ld &&
            (!nearest || map->l_addr > nearest->l_addr))
            nearest = map;
    }
    return nearest;
}

struct object loader_object_at(const void *address)
{
    /* The loader may be holding its lock, which on musl is not recursive. */
    if (holds(&loader, (void *)address))
        return loader;
#ifdef DLFO_STRUCT_HAS_EH_DBASE
    struct dl_find_object found;
    if (find_object)
        return from_link_map(find_object((void *)address, &found) == 0 ? found.dlfo_link_map
                                                                       : NULL);
#endif
    return lock_may_be_lost ? from_link_map(search_without_lock((uintptr_t)address))
                            : objects_find(holds, (void *)address);
}

struct code_search {
    const void *address;
    struct loaded_code *code;
};

static int describe_if_holder(struct dl_phdr_info *loaded, size_t size, void *context)
{
    (void)size;
    const struct code_search *search = context;
    struct object object = {.base = loaded->dlpi_addr,
                            .segments = loaded->dlpi_phdr,
                            .segment_count = loaded->dlpi_phnum};
    if (!object_holds(&object, search->address))
        return 0;
    struct loaded_code code = {.path = loaded->dlpi_name ? loaded->dlpi_name : "",
                               .base = object.base};
    for (const ElfW(Phdr) *segment = object.segments;
         segment < object.segments + object.segment_count; segment++) {
        const char *start = (const char *)(object.base + segment->p_vaddr);
        if (segment->p_type == PT_GNU_EH_FRAME)
            code.eh_frame_header = start;
        if (segment->p_type == PT_LOAD) {
            code.start = code.start ? code.start : start;
            code.end = start + segment->p_memsz;
        }
    }
    *search->code = code;
    return 1;
}

bool loader_code_at(const void *address, struct loaded_code *code)
{
    /* _dl_find_object may give only one segment of the program. */
    if (describe_if_holder(&program, 0, &(struct code_search){address, code}))
        return true;
#ifdef DLFO_STRUCT_HAS_EH_DBASE
    struct dl_find_object found;
    if (find_object) {
        if (find_object((void *)address, &found) != 0)
            return false;
        *code = (struct loaded_code){found.dlfo_link_map->l_name, found.dlfo_link_map->l_addr,
                                     found.dlfo_map_start, found.dlfo_map_end, found.dlfo_eh_frame};
        return true;
    }
#endif
    return !lock_may_be_lost &&
           dl_iterate_phdr(describe_if_holder, &(struct code_search){address, code});
}

bool loader_has_address(const void *address)
{
    return debug && holds(&loader, (void *)address);
}

bool loader_is_adding(void)
{
    return debug && PEEK(debug->r_state) == RT_ADD;
}
