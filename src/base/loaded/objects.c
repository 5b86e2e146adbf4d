#include "base/loaded/objects.h"

#include "base/compiler.h"
#include "base/descriptor.h"

#include <string.h>
#include <sys/auxv.h>

/* The linker defines it in each object. */
extern HIDDEN const ElfW(Dyn) own_dynamic_section[] __asm__("_DYNAMIC") __attribute__((weak));

enum { GNU_BUCKETS, GNU_FIRST_HASHED, GNU_BLOOM_WORDS, GNU_HEADER_WORDS = 4 };

size_t object_value(const struct object *object, long tag)
{
    for (const ElfW(Dyn) *entry = object->dynamic; entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    }
    return 0;
}

bool object_holds(const struct object *object, const void *address)
{
    for (size_t i = 0; i < object->segment_count; i++) {
        const ElfW(Phdr) *segment = &object->segments[i];
        if (segment->p_type == PT_LOAD &&
            (uintptr_t)address - object->base - segment->p_vaddr < segment->p_memsz)
            return true;
    }
    return false;
}

void *object_table(const struct object *object, long tag)
{
    /* glibc relocates these entries if it can write to them, and musl never does. */
    void *address = (void *)object_value(object, tag);
    return !address || object_holds(object, address) ? address
                                                     : (void *)((uintptr_t)address + object->base);
}

bool object_needs(const struct object *object, const char *soname)
{
    for (const ElfW(Dyn) *entry = object->dynamic; entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_NEEDED &&
            strcmp(basename(object->strings + entry->d_un.d_val), basename(soname)) == 0)
            return true;
    }
    return false;
}

struct search {
    bool (*visit)(const struct object *object, void *context);
    void *context;
    struct object found;
};

static int visit_loaded(struct dl_phdr_info *loaded, size_t size, void *argument)
{
    (void)size;
    struct object object = {.path = loaded->dlpi_name,
                            .base = loaded->dlpi_addr,
                            .segments = loaded->dlpi_phdr,
                            .segment_count = loaded->dlpi_phnum};
    for (size_t i = 0; i < object.segment_count; i++) {
        if (object.segments[i].p_type == PT_DYNAMIC)
            object.dynamic = (const ElfW(Dyn) *)(object.base + object.segments[i].p_vaddr);
    }
    if (!object.dynamic)
        return 0;
    object.symbols = object_table(&object, DT_SYMTAB);
    object.strings = object_table(&object, DT_STRTAB);
    object.gnu_hash = object_table(&object, DT_GNU_HASH);
    object.hash = object_table(&object, DT_HASH);
    if (!object.symbols || !object.strings)
        return 0;
    object.soname = object.strings + object_value(&object, DT_SONAME);
    struct search *search = argument;
    if (!search->visit(&object, search->context))
        return 0;
    search->found = object;
    return 1;
}

struct object objects_find(bool (*visit)(const struct object *object, void *context), void *context)
{
    struct search search = {.visit = visit, .context = context};
    dl_iterate_phdr(visit_loaded, &search);
    return search.found;
}

static bool visit_with_test(const struct object *object, void *test)
{
    return ((object_test *)test)(object);
}

struct object objects_first(object_test *test)
{
    return objects_find(visit_with_test, (void *)test);
}

bool object_is_libc(const struct object *object)
{
    return strncmp(object->soname, "libc.so", strlen("libc.so")) == 0 ||
           strstr(object->path, "/ld-musl-");
}

bool object_is_program(const struct object *object)
{
    return object->segments == (const void *)getauxval(AT_PHDR);
}

bool object_is_this_copy(const struct object *object)
{
    return object->dynamic == own_dynamic_section;
}

bool object_is_libaligned(const struct object *object)
{
    return strncmp(object->soname, "libaligned.so", strlen("libaligned.so")) == 0 ||
           strcmp(object->soname, "libaligned-preload.so") == 0;
}

bool object_contains_libaligned(const struct object *object)
{
    for (size_t i = 0; i < object->segment_count; i++) {
        const ElfW(Phdr) *notes = &object->segments[i];
        if (notes->p_type == PT_NOTE &&
            memmem((const void *)(object->base + notes->p_vaddr), notes->p_memsz,
                   DESCRIPTOR_NOTE_NAME, sizeof DESCRIPTOR_NOTE_NAME))
            return true;
    }
    return false;
}

static bool visit_definer(const struct object *object, void *name)
{
    return object_symbol(object, name, NULL) != NULL;
}

struct object objects_definer_of(const char *name)
{
    return objects_find(visit_definer, (void *)name);
}

static bool visit_importer(const struct object *object, void *name)
{
    return !object_is_libaligned(object) && object_imports(object, name);
}

bool objects_import(const char *name)
{
    return objects_find(visit_importer, (void *)name).dynamic != NULL;
}

static bool visit_until_this_copy(const struct object *object, void *saw_another)
{
    if (object_is_this_copy(object) || object_is_libc(object))
        return true;
    *(bool *)saw_another |= object_is_libaligned(object);
    return false;
}

bool objects_is_second_copy(void)
{
    bool saw_another = false;
    struct object last = objects_find(visit_until_this_copy, &saw_another);
    return saw_another && object_is_this_copy(&last);
}

const struct object *objects_libc(void)
{
    static struct object libc;
    static atomic_bool is_known;
    if (!is_known) {
        libc = objects_first(object_is_libc);
        is_known = true;
    }
    return &libc;
}

static const uint32_t *gnu_buckets(const struct object *object)
{
    const uint32_t *header = object->gnu_hash;
    return (const uint32_t *)((const uintptr_t *)(header + GNU_HEADER_WORDS) +
                              header[GNU_BLOOM_WORDS]);
}

static bool ends_gnu_chain(const struct object *object, size_t index)
{
    const uint32_t *header = object->gnu_hash;
    return gnu_buckets(object)[header[GNU_BUCKETS] + index - header[GNU_FIRST_HASHED]] & 1;
}

static size_t gnu_chain_end(const struct object *object, size_t index)
{
    while (!ends_gnu_chain(object, index))
        index++;
    return index + 1;
}

static size_t symbol_count(const struct object *object)
{
    if (!object->gnu_hash)
        return object->hash ? object->hash[1] : 0;
    /* The chains lie in the order of their buckets. */
    for (size_t bucket = object->gnu_hash[GNU_BUCKETS]; bucket-- > 0;) {
        if (gnu_buckets(object)[bucket] != 0)
            return gnu_chain_end(object, gnu_buckets(object)[bucket]);
    }
    return object->gnu_hash[GNU_FIRST_HASHED];
}

ElfW(Sym) *object_symbol(const struct object *object, const char *name, const ElfW(Sym) *previous)
{
    /* The older kind of hash table is so rare that we search all of such an object. */
    size_t first = 1;
    size_t end = 0;
    if (!object->gnu_hash) {
        end = object->dynamic ? symbol_count(object) : 0;
    } else if (object->gnu_hash[GNU_BUCKETS] > 0) {
        uint32_t hash = 5381;
        for (const char *letter = name; *letter != '\0'; letter++)
            hash = hash * 33 + (unsigned char)*letter;
        first = gnu_buckets(object)[hash % object->gnu_hash[GNU_BUCKETS]];
        end = first != 0 ? gnu_chain_end(object, first) : 0;
    }
    for (size_t i = previous ? (size_t)(previous - object->symbols) + 1 : first; i < end; i++) {
        ElfW(Sym) *symbol = &object->symbols[i];
        if (symbol->st_shndx != SHN_UNDEF && strcmp(object->strings + symbol->st_name, name) == 0)
            return symbol;
    }
    return NULL;
}

void *object_function(const struct object *object, const char *name)
{
    const ElfW(Sym) *symbol = object_symbol(object, name, NULL);
    if (!symbol)
        return NULL;
    void *(*function)(void) = (void *(*)(void))(object->base + symbol->st_value);
    return ELF32_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC ? function() : (void *)function;
}

bool object_imports_any(const struct object *object,
                        bool (*matches)(const char *name, const void *context), const void *context)
{
    /* Imports come before the hashed symbols, except those whose address a program takes. */
    bool is_library = object->path[0] != '\0';
    size_t end =
        is_library && object->gnu_hash ? object->gnu_hash[GNU_FIRST_HASHED] : symbol_count(object);
    for (size_t i = 1; i < end; i++) {
        const ElfW(Sym) *symbol = &object->symbols[i];
        if (symbol->st_shndx == SHN_UNDEF && matches(object->strings + symbol->st_name, context))
            return true;
    }
    return false;
}

static bool equals(const char *name, const void *wanted)
{
    return strcmp(name, wanted) == 0;
}

bool object_imports(const struct object *object, const char *name)
{
    return object_imports_any(object, equals, name);
}
