#include "symbols.h"

#include <dwarf.h>
#include <libiberty/demangle.h>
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
        } else if (*name == '>' && name[-1] != '-') {
            depth--;
        }
    }
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

struct name {
    char *text; /* to be freed; NULL if memory ran out */
    bool is_rust;
};

static struct name name_from(const char *symbol)
{
    char *plain = strndup(symbol, strcspn(symbol, "@"));
    /* Rust comes first, as its older mangling is also valid for C++. */
    char *rust = plain ? rust_demangle(plain, 0) : NULL;
    char *text = rust;
    if (!text && plain && starts_with(plain, "_Z"))
        text = demangle(plain, NULL, NULL, NULL);
    if (!text)
        return (struct name){plain, false};
    free(plain);
    return (struct name){text, rust != NULL};
}

static void print_name(FILE *out, struct name name)
{
    if (strlen(name.text) <= NAME_WIDTH) {
        fputs(name.text, out);
        return;
    }
    /* The outer brackets of <Type as Trait>::method hold no arguments. */
    bool is_qualified = name.is_rust && name.text[0] == '<';
    fputs(is_qualified ? "<" : "", out);
    print_without_template_arguments(out, name.text + is_qualified);
}

/* ---- Rust's standard library ---- */

static bool is_standard_path(const char *path)
{
    return starts_with(path, "std::") || starts_with(path, "core::") ||
           starts_with(path, "alloc::") || starts_with(path, "__rustc::");
}

/* <Type as Trait>::method is the user's if either of the two is. */
static bool is_standard_name(const char *name)
{
    if (name[0] != '<')
        return is_standard_path(name);
    const char *type = name + 1 + strspn(name + 1, "&*[(");
    type += starts_with(type, "mut ") || starts_with(type, "dyn ") ? strlen("mut ") : 0;
    bool has_crate = type[strcspn(type, ":<> ")] == ':';
    if (has_crate && !is_standard_path(type))
        return false;
    unsigned depth = 1;
    for (const char *letter = name + 1; *letter != '\0' && depth > 0; letter++) {
        if (depth == 1 && starts_with(letter, " as "))
            return is_standard_path(letter + strlen(" as "));
        depth += *letter == '<';
        depth -= *letter == '>' && letter[-1] != '-';
    }
    return true;
}

static bool is_standard_rust(struct name name, const char *file)
{
    if (file && (starts_with(file, "/rustc/") || starts_with(file, "/rust/deps/")))
        return true;
    return name.is_rust && is_standard_name(name.text);
}

/* Every Rust thread enters the user's code through __rust_begin_short_backtrace. */
static bool is_outermost(struct name name)
{
    if (!name.is_rust)
        return strcmp(name.text, "main") == 0;
    return strcmp(name.text + strcspn(name.text, ":"), "::main") == 0 ||
           strstr(name.text, "::__rust_begin_short_backtrace");
}

/* The one being printed. A run of the standard library's frames spans calls of symbols_print. */
static struct stack {
    bool has_lines;
    bool has_ended;
    unsigned folded;
} stack;

/* Prints the start of a frame's line, or returns false if the frame is left out. The innermost one
 * never is, as it may be the intrinsic that faulted. */
static bool begin_frame(FILE *out, const char *function, const char *file)
{
    struct name name = name_from(function ? function : "??");
    bool is_shown = name.text && !stack.has_ended;
    if (is_shown && stack.has_lines && is_standard_rust(name, file)) {
        stack.folded++;
        is_shown = false;
    }
    if (is_shown) {
        if (stack.folded > 0)
            fprintf(out, "      (%u more, in Rust's standard library)\n", stack.folded);
        stack.folded = 0;
        stack.has_lines = true;
        fputs("      ", out);
        print_name(out, name);
    }
    stack.has_ended |= name.text && is_outermost(name);
    free(name.text);
    return is_shown;
}

/* ---- Frames ---- */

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
    if (begin_frame(out, function, place.file))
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

static void print_address(FILE *out, Dwfl *dwfl, Dwarf_Addr address)
{
    Dwfl_Module *module = dwfl ? dwfl_addrmodule(dwfl, address) : NULL;
    if (!module) {
        if (begin_frame(out, NULL, NULL))
            fprintf(out, " at %#llx\n", (unsigned long long)address);
        return;
    }
    const char *path = dwfl_module_info(module, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
    if (symbols_are_ours(path))
        return;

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
        if (begin_frame(out, function, NULL))
            fprintf(out, " in %s+%#llx\n", path, (unsigned long long)(address - bias));
    }
}

void symbols_begin_stack(void)
{
    stack = (struct stack){0};
}

bool symbols_print(FILE *out, Dwfl *dwfl, Dwarf_Addr address)
{
    print_address(out, dwfl, address);
    return !stack.has_ended;
}

void symbols_print_calls(FILE *out, Dwfl *dwfl, const uintptr_t *returns, size_t depth)
{
    symbols_begin_stack();
    for (size_t i = 0; i < depth && symbols_print(out, dwfl, returns[i] - 1);)
        i++;
}
