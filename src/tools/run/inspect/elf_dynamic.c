#include "tools/run/inspect/elf_dynamic.h"

#include <string.h>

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

/* What the loader would map at that address, or NULL. */
static Elf_Data *read_table(Elf *elf, GElf_Addr address, size_t count, Elf_Type type)
{
    GElf_Phdr segment;
    for (int i = 0; address != 0 && gelf_getphdr(elf, i, &segment); i++) {
        GElf_Addr inside = address - segment.p_vaddr;
        if (segment.p_type == PT_LOAD && inside < segment.p_filesz)
            return elf_getdata_rawchunk(elf, (int64_t)(segment.p_offset + inside),
                                        gelf_fsize(elf, type, count, EV_CURRENT), type);
    }
    return NULL;
}

static const GElf_Word *read_words(Elf *elf, GElf_Addr address, size_t count)
{
    Elf_Data *data = read_table(elf, address, count, ELF_T_WORD);
    return data ? data->d_buf : NULL;
}

/* The table holds a header, a Bloom filter, buckets and chains. The last chain ends at the last
 * symbol. */
static size_t count_by_gnu_hash(Elf *elf, GElf_Addr table)
{
    enum { BUCKET_COUNT, FIRST_HASHED, FILTER_COUNT, FILTER_SHIFT, HEADER_WORDS };
    const GElf_Word *header = read_words(elf, table, HEADER_WORDS);
    if (!header)
        return 0;
    GElf_Addr buckets = table + HEADER_WORDS * sizeof(GElf_Word) +
                        gelf_fsize(elf, ELF_T_ADDR, header[FILTER_COUNT], EV_CURRENT);
    GElf_Addr chains = buckets + header[BUCKET_COUNT] * sizeof(GElf_Word);
    const GElf_Word *starts = read_words(elf, buckets, header[BUCKET_COUNT]);
    size_t last = 0;
    for (size_t i = 0; starts && i < header[BUCKET_COUNT]; i++)
        last = starts[i] > last ? starts[i] : last;
    if (last < header[FIRST_HASHED])
        return header[FIRST_HASHED];
    for (;; last++) {
        const GElf_Word *link =
            read_words(elf, chains + (last - header[FIRST_HASHED]) * sizeof(GElf_Word), 1);
        if (!link || (*link & 1))
            return last + 1;
    }
}

/* No entry gives the size of the symbol table, but either hash table implies it. The layout does
 * not: Go's linker puts other data right behind the table, and patchelf splits it over segments. */
static size_t count_symbols(Elf *elf, Elf_Data *entries)
{
    const GElf_Word *hash = read_words(elf, value_of(entries, DT_HASH), 2);
    size_t count = hash ? hash[1] : count_by_gnu_hash(elf, value_of(entries, DT_GNU_HASH));
    if (count > 1)
        return count;
    /* If a program only imports, GNU ld leaves the hash table blank. It puts the strings next. */
    GElf_Addr symbols = value_of(entries, DT_SYMTAB);
    GElf_Addr strings = value_of(entries, DT_STRTAB);
    return strings > symbols ? (strings - symbols) / gelf_fsize(elf, ELF_T_SYM, 1, EV_CURRENT) : 0;
}

struct elf_dynamic elf_dynamic_read(Elf *elf)
{
    Elf_Data *entries = read_entries(elf);
    return (struct elf_dynamic){
        entries,
        read_table(elf, value_of(entries, DT_SYMTAB), count_symbols(elf, entries), ELF_T_SYM),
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
