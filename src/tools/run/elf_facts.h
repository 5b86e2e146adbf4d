/* What an executable says about itself. */
#pragma once

#include <stdbool.h>

struct elf_facts {
    /* Class, byte order and machine: equal for files that can share a process. */
    unsigned architecture;
    bool is_static;
    bool on_musl;
    bool defines_malloc;
    bool links_jemalloc;
    const char *sanitizer;       /* or NULL */
    const char *jemalloc_import; /* a function that bypasses malloc or free, or NULL */
};

/* False if the file is no ELF program. */
bool elf_facts_read(int file, struct elf_facts *facts);
