#include "tools/run/inspect/elf_dynamic.h"

#include "base/compiler.h"

#include <string.h>
#include <sys/param.h>

static Elf_Data *read_entries(Elf *elf)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type == PT_DYNAMIC)
            return elf_getdata_rawchunk(elf, (int64_t)segment.p_offset, segment.p_filesz,
                                        ELF_T_DYN);
    }
    return NULL;
}

/* 0 if there is no such entry. */
static GElf_Xword value_of(Elf_Data *entries, GElf_Sxword tag)
{
    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(entries, i, &entry) && entry.d_tag != DT_NULL; i++) {
        if (entry.d_tag == tag)
            return entry.d_un.d_val;
    }
    return 0;
}

/* What the loader would map at that address, up to `size` bytes; or NULL. */
static Elf_Data *read_table(Elf *elf, GElf_Addr address, GElf_Xword size, Elf_Type type)
{
    GElf_Phdr segment;
    for (int i = 0; address != 0 && gelf_getphdr(elf, i, &segment); i++) {
        GElf_Addr inside = address - segment.p_vaddr;
        if (segment.p_type == PT_LOAD && inside < segment.p_filesz)
            return elf_getdata_rawchunk(elf, (int64_t)(segment.p_offset + inside),
                                        MIN(size, segment.p_filesz - inside), type);
    }
    return NULL;
}

/* No entry gives the size of the symbol table, so it is read up to the next table. */
static GElf_Xword size_of_symbols(Elf_Data *entries)
{
    static const GElf_Sxword tables[] = {DT_STRTAB, DT_HASH, DT_GNU_HASH, DT_VERSYM};
    GElf_Xword size = UINT64_MAX;
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        size = MIN(size, value_of(entries, tables[i]) - value_of(entries, DT_SYMTAB));
    return size;
}

struct elf_dynamic elf_dynamic_read(Elf *elf)
{
    Elf_Data *entries = read_entries(elf);
    return (struct elf_dynamic){
        entries,
        read_table(elf, value_of(entries, DT_SYMTAB), size_of_symbols(entries), ELF_T_SYM),
        read_table(elf, value_of(entries, DT_STRTAB), value_of(entries, DT_STRSZ), ELF_T_BYTE),
    };
}

const char *elf_dynamic_string(const struct elf_dynamic *dynamic, size_t offset)
{
    const Elf_Data *strings = dynamic->strings;
    if (!strings || offset >= strings->d_size)
        return "";
    const char *string = (const char *)strings->d_buf + offset;
    return memchr(string, '\0', strings->d_size - offset) ? string : "";
}
