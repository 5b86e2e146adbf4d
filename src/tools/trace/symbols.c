#include "symbols.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

/* From the C++ runtime. */
char *demangle(const char *name, char *buffer, size_t *size, int *status) __asm__("__cxa_demangle");

/* A longer name loses its template arguments, which can fill pages. */
enum { NAME_WIDTH = 72 };

static void print_without_template_arguments(FILE *out, const char *name)
{
    for (unsigned depth = 0; *name != '\0'; name++) {
        if (strncmp(name, "operator", strlen("operator")) == 0) {
            size_t length = strlen("operator") + strspn(name + strlen("operator"), "<>-=");
            fprintf(out, "%.*s", depth == 0 ? (int)length : 0, name);
            name += length - 1;
        } else if (*name == '<') {
            fputs(depth++ == 0 ? "<...>" : "", out);
        } else if (depth == 0) {
            fputc(*name, out);
        } else if (*name == '>') {
            depth--;
        }
    }
}

static void print_name(FILE *out, const char *symbol)
{
    char *plain = strndup(symbol, strcspn(symbol, "@"));
    char *demangled =
        plain && strncmp(plain, "_Z", 2) == 0 ? demangle(plain, NULL, NULL, NULL) : NULL;
    const char *name = demangled ? demangled : plain;
    if (name && strlen(name) > NAME_WIDTH)
        print_without_template_arguments(out, name);
    else if (name)
        fputs(name, out);
    free(demangled);
    free(plain);
}

struct place {
    const char *file;
    int line;
};

/* The functions at one address. Of a long run from system headers, the ends say enough. */
struct chain {
    FILE *out;
    struct place place; /* in the next function */
    unsigned run_length;
    const char *last_function;
    struct place last_place;
};

static void print_frame(FILE *out, const char *function, struct place place)
{
    fputs("      ", out);
    print_name(out, function ? function : "??");
    fprintf(out, " at %s:%d\n", place.file ? place.file : "??", place.line);
}

static void end_run(struct chain *chain)
{
    if (chain->run_length > 2)
        fprintf(chain->out, "      (%u more, inlined from system headers)\n",
                chain->run_length - 2);
    if (chain->run_length > 1)
        print_frame(chain->out, chain->last_function, chain->last_place);
    chain->run_length = 0;
}

static void add_inlined(struct chain *chain, const char *function)
{
    const char *file = chain->place.file;
    bool is_system =
        file && strncmp(file, "/usr/", strlen("/usr/")) == 0 && strstr(file, "/include/");
    if (!is_system)
        end_run(chain);
    if (!is_system || chain->run_length++ == 0)
        print_frame(chain->out, function, chain->place);
    chain->last_function = function;
    chain->last_place = chain->place;
}

static const char *name_of(Dwarf_Die *function)
{
    Dwarf_Attribute attribute;
    const char *name =
        dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute));
    return name ? name : dwarf_diename(function);
}

static struct place call_site_of(Dwarf_Die *unit, Dwarf_Die *inlined)
{
    Dwarf_Attribute attribute;
    Dwarf_Word file = 0;
    Dwarf_Word line = 0;
    Dwarf_Files *files = NULL;
    dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &file);
    dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &line);
    dwarf_getsrcfiles(unit, &files, NULL);
    return (struct place){dwarf_filesrc(files, file, NULL, NULL), (int)line};
}

/* Innermost first. Leaves the chain's place where the outermost of them was called. */
// NOLINTNEXTLINE(misc-no-recursion): scopes nest
static void print_inlined(struct chain *chain, Dwarf_Die *unit, Dwarf_Die *scope,
                          Dwarf_Addr address)
{
    Dwarf_Die child;
    for (int end = dwarf_child(scope, &child); end == 0; end = dwarf_siblingof(&child, &child)) {
        if (dwarf_haspc(&child, address) > 0 || dwarf_tag(&child) == DW_TAG_namespace)
            print_inlined(chain, unit, &child, address);
    }
    if (dwarf_tag(scope) == DW_TAG_inlined_subroutine) {
        add_inlined(chain, name_of(scope));
        chain->place = call_site_of(unit, scope);
    }
}

/* dwfl_module_addrdie needs .debug_aranges, which clang does not emit. */
static Dwarf_Die *unit_at(Dwfl_Module *module, Dwarf_Addr address, Dwarf_Addr *bias)
{
    Dwarf_Die *unit = dwfl_module_nextcu(module, NULL, bias);
    while (unit && dwarf_haspc(unit, address - *bias) <= 0)
        unit = dwfl_module_nextcu(module, unit, bias);
    return unit;
}

bool symbols_are_ours(const char *path)
{
    return strstr(path, "/libaligned.so") || strstr(path, "/libaligned-preload.so");
}

bool symbols_print(FILE *out, Dwfl *dwfl, Dwarf_Addr address)
{
    Dwfl_Module *module = dwfl ? dwfl_addrmodule(dwfl, address) : NULL;
    if (!module) {
        fprintf(out, "      ?? at %#llx\n", (unsigned long long)address);
        return true;
    }
    const char *path = dwfl_module_info(module, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
    if (symbols_are_ours(path))
        return true;

    GElf_Off into = 0;
    GElf_Sym symbol;
    const char *function = dwfl_module_addrinfo(module, address, &into, &symbol, NULL, NULL, NULL);
    /* In a stripped file, the nearest symbol is seldom the right one. */
    if (function && into >= symbol.st_size)
        function = NULL;

    Dwarf_Addr bias = 0;
    Dwarf_Die *unit = unit_at(module, address, &bias);
    Dwarf_Line *line = unit ? dwarf_getsrc_die(unit, address - bias) : NULL;
    if (line) {
        struct chain chain = {.out = out, .place.file = dwarf_linesrc(line, NULL, NULL)};
        dwarf_lineno(line, &chain.place.line);
        print_inlined(&chain, unit, unit, address - bias);
        end_run(&chain);
        print_frame(out, function, chain.place);
    } else {
        dwfl_module_getelf(module, &bias);
        fputs("      ", out);
        print_name(out, function ? function : "??");
        fprintf(out, " in %s+%#llx\n", path, (unsigned long long)(address - bias));
    }
    return !function || strcmp(function, "main") != 0;
}
