#include "tools/run/inspect/elf_facts.h"

#include "base/compiler.h"
#include "base/text.h"
#include "tools/run/inspect/elf_dynamic.h"

#include <gelf.h>
#include <string.h>

/* UndefinedBehaviorSanitizer leaves malloc alone, and is not listed. */
static const struct {
    const char *name;
    const char *library; /* as gcc links it; clang links it statically */
    const char *symbol;
} sanitizers[] = {
    {"AddressSanitizer", "libasan.so", "__asan_init"},
    {"ThreadSanitizer", "libtsan.so", "__tsan_init"},
    {"HWAddressSanitizer", "libhwasan.so", "__hwasan_init"},
    {"MemorySanitizer", "libmsan.so", "__msan_init"},
    {"LeakSanitizer", "liblsan.so", "__lsan_init"},
};

/* nallocx and mallctl touch no block, and are not listed. */
static const char *const jemalloc_functions[] = {"dallocx", "sdallocx", "rallocx",
                                                 "xallocx", "sallocx",  "mallocx"};

static void note_symbol(const char *name, const GElf_Sym *symbol, struct elf_facts *facts)
{
    /* The section tells: an import of a program that is not PIE can have a value. */
    bool defined = symbol->st_shndx != SHN_UNDEF;
    bool weak_import = !defined && GELF_ST_BIND(symbol->st_info) == STB_WEAK;
    facts->defines_malloc |= defined && strcmp(name, "malloc") == 0;
    facts->defines_free |= defined && strcmp(name, "free") == 0;
    facts->is_libc |= defined && strcmp(name, "__libc_start_main") == 0;
    for (size_t i = 0; i < COUNT_OF(sanitizers) && !weak_import && !facts->sanitizer; i++) {
        if (strcmp(name, sanitizers[i].symbol) == 0)
            facts->sanitizer = sanitizers[i].name;
    }
    for (size_t i = 0; i < COUNT_OF(jemalloc_functions) && !defined; i++) {
        if (strcmp(name, jemalloc_functions[i]) == 0)
            facts->jemalloc_import = jemalloc_functions[i];
    }
}

static void read_symbols(const struct elf_dynamic *dynamic, struct elf_facts *facts)
{
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(dynamic->symbols, i, &symbol); i++)
        note_symbol(elf_dynamic_string(dynamic, symbol.st_name), &symbol, facts);
}

static void read_dependencies(const struct elf_dynamic *dynamic, struct elf_facts *facts)
{
    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(dynamic->entries, i, &entry) && entry.d_tag != DT_NULL; i++) {
        if (entry.d_tag == DT_FLAGS_1 && (entry.d_un.d_val & DF_1_PIE))
            facts->is_library = false;
        if (entry.d_tag != DT_NEEDED && entry.d_tag != DT_SONAME)
            continue;
        const char *name = elf_dynamic_string(dynamic, entry.d_un.d_val);
        /* The loader, run as a program, has no interpreter either. */
        if (entry.d_tag == DT_SONAME && starts_with(name, "ld"))
            facts->is_static = false;
        if (entry.d_tag == DT_SONAME)
            facts->is_libaligned =
                starts_with(name, "libaligned.so") || starts_with(name, "libaligned-preload.so");
        facts->links_jemalloc |= starts_with(name, "libjemalloc.so");
        for (size_t kind = 0; kind < COUNT_OF(sanitizers); kind++) {
            if (starts_with(name, sanitizers[kind].library))
                facts->sanitizer = sanitizers[kind].name;
        }
    }
}

static void read_interpreter(Elf *elf, struct elf_facts *facts)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type != PT_INTERP)
            continue;
        facts->is_static = false;
        Elf_Data *path =
            elf_getdata_rawchunk(elf, (int64_t)segment.p_offset, segment.p_filesz, ELF_T_BYTE);
        facts->on_musl = path && memmem(path->d_buf, path->d_size, "ld-musl", strlen("ld-musl"));
    }
}

bool elf_facts_read(int file, struct elf_facts *facts)
{
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(file, ELF_C_READ_MMAP, NULL);
    GElf_Ehdr header;
    GElf_Phdr first_segment;
    if (!gelf_getehdr(elf, &header) || !gelf_getphdr(elf, 0, &first_segment)) {
        elf_end(elf);
        return false;
    }
    *facts = (struct elf_facts){
        .architecture = (unsigned)header.e_ident[EI_CLASS] << 24 |
                        (unsigned)header.e_ident[EI_DATA] << 16 | header.e_machine,
        .is_static = true,
        .is_library = header.e_type == ET_DYN,
    };
    read_interpreter(elf, facts);
    struct elf_dynamic dynamic = elf_dynamic_read(elf);
    read_symbols(&dynamic, facts);
    read_dependencies(&dynamic, facts);
    elf_end(elf);
    return true;
}
