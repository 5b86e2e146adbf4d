#include "host/rebind.h"

#include "base/bits.h"
#include "base/libc_calls.h"
#include "base/os.h"

#include <string.h>

#if UINTPTR_MAX > UINT32_MAX
#define SYMBOL_OF ELF64_R_SYM
#else
#define SYMBOL_OF ELF32_R_SYM
#endif

/* The protection that the loader gave the page at this address. */
static int protection_at(const struct object *object, uintptr_t address)
{
    int protection = PROT_READ;
    for (const ElfW(Phdr) *segment = object->segments;
         segment < object->segments + object->segment_count; segment++) {
        uintptr_t start = object->base + segment->p_vaddr;
        if (address < start || address >= start + segment->p_memsz)
            continue;
        if (segment->p_type == PT_GNU_RELRO &&
            address < round_down(start + segment->p_memsz, os_page_size()))
            return PROT_READ;
        if (segment->p_type == PT_LOAD)
            protection |= (segment->p_flags & PF_W ? PROT_WRITE : 0) |
                          (segment->p_flags & PF_X ? PROT_EXEC : 0);
    }
    return protection;
}

/* Code in the range must stay executable meanwhile: it may be the code of mprotect. */
static bool set_writable(const struct object *object, const void *first, const void *last,
                         bool is_writable)
{
    int protection = protection_at(object, (uintptr_t)first);
    uintptr_t start = round_down((uintptr_t)first, os_page_size());
    return (protection & PROT_WRITE) ||
           libc_calls.mprotect((void *)start, (uintptr_t)last + 1 - start,
                               protection | (is_writable ? PROT_WRITE : 0)) == 0;
}

#define FOR_EACH_DEFINITION(symbol)                                                                \
    for (size_t i = 0; i < count; i++)                                                             \
        for (ElfW(Sym) *(symbol) = NULL;                                                           \
             ((symbol) = object_symbol(object, rebindings[i].name, symbol));)

bool rebind_definitions(const struct object *object, const struct rebinding *rebindings,
                        size_t count)
{
    ElfW(Sym) *first = NULL;
    ElfW(Sym) *last = NULL;
    FOR_EACH_DEFINITION (symbol) {
        first = !first || symbol < first ? symbol : first;
        last = !last || symbol > last ? symbol : last;
    }
    if (!first)
        return true;
    const char *last_byte = (const char *)(last + 1) - 1;
    if (!set_writable(object, first, last_byte, true))
        return false;
    FOR_EACH_DEFINITION (symbol) {
        void *function = rebindings[i].function;
        symbol->st_value = function ? (uintptr_t)function - object->base : 0;
        if (!function)
            symbol->st_shndx = SHN_UNDEF;
    }
    set_writable(object, first, last_byte, false);
    return true;
}

static enum rebind_result rebind_slot(const struct object *object, const ElfW(Rel) *relocation,
                                      const struct object *definer,
                                      const struct rebinding *rebindings, size_t count)
{
    const ElfW(Sym) *symbol = &object->symbols[SYMBOL_OF(relocation->r_info)];
    void **slot = (void **)(object->base + relocation->r_offset);
    for (size_t i = 0; i < count && symbol != object->symbols; i++) {
        if (strcmp(object->strings + symbol->st_name, rebindings[i].name) != 0 ||
            *slot != object_function(definer, rebindings[i].name))
            continue;
        if (!set_writable(object, slot, slot, true))
            return REBIND_REFUSED;
        *slot = rebindings[i].function;
        set_writable(object, slot, slot, false);
        return REBIND_DONE;
    }
    return REBIND_NONE_FOUND;
}

enum rebind_result rebind_references(const struct object *object, const struct object *definer,
                                     const struct rebinding *rebindings, size_t count)
{
    bool plt_has_addends = object_value(object, DT_PLTREL) == DT_RELA;
    const struct {
        long address;
        long size;
        size_t entry_size;
    } tables[] = {
        {DT_RELA, DT_RELASZ, sizeof(ElfW(Rela))},
        {DT_REL, DT_RELSZ, sizeof(ElfW(Rel))},
        {DT_JMPREL, DT_PLTRELSZ, plt_has_addends ? sizeof(ElfW(Rela)) : sizeof(ElfW(Rel))},
    };
    size_t result = REBIND_NONE_FOUND;
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        const char *table = object_table(object, tables[i].address);
        size_t size = table ? object_value(object, tables[i].size) : 0;
        /* A Rela entry starts with the fields of a Rel. */
        for (size_t at = 0; at < size; at += tables[i].entry_size)
            result = max_size(result, rebind_slot(object, (const void *)(table + at), definer,
                                                  rebindings, count));
    }
    return (enum rebind_result)result;
}
