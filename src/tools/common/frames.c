#include "tools/common/frames.h"

#include "base/compiler.h"
#include "base/text.h"
#include "tools/common/draft.h"

#include <ctype.h>
#include <dwarf.h>
#include <libiberty/demangle.h>
#include <string.h>

enum { NAME_WIDTH = 72 };

/* ---- Names ---- */

/* From the C++ runtime. */
char *demangle(const char *name, char *buffer, size_t *size, int *status) __asm__("__cxa_demangle");

char *frames_demangle(const char *symbol, bool *is_rust)
{
    char *plain = or_give_up(strndup(symbol, strcspn(symbol, "@")));
    /* Rust comes first, as its older mangling is also valid for C++. */
    char *name = rust_demangle(plain, 0);
    if (is_rust)
        *is_rust = name != NULL;
    if (!name && strncmp(plain, "_Z", 2) == 0)
        name = demangle(plain, NULL, NULL, NULL);
    if (!name)
        return plain;
    free(plain);
    return name;
}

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

char *frames_short_name(const char *symbol)
{
    bool is_rust = false;
    char *name = frames_demangle(symbol, &is_rust);
    if (strlen(name) <= NAME_WIDTH)
        return name;
    /* The outer brackets of <Type as Trait>::method hold no arguments. */
    bool is_qualified = is_rust && name[0] == '<';
    struct draft draft;
    draft_begin(&draft);
    fputs(is_qualified ? "<" : "", draft.out);
    print_without_template_arguments(draft.out, name + is_qualified);
    free(name);
    return draft_end(&draft);
}

bool frames_is_our_wrapper(const struct frame *frame)
{
    return frame->file && (strcmp(basename(frame->file), "aligned_inline.h") == 0 ||
                           strcmp(basename(frame->file), "aligned_malloc.h") == 0);
}

bool frames_is_in_system_header(const struct frame *frame)
{
    return frame->file && strncmp(frame->file, "/usr/", strlen("/usr/")) == 0 &&
           strstr(frame->file, "/include/");
}

/* ---- Standard libraries ---- */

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

bool frames_is_in_rusts_library(const struct frame *frame)
{
    if (frame->file &&
        (starts_with(frame->file, "/rustc/") || starts_with(frame->file, "/rust/deps/")))
        return true;
    bool is_rust = false;
    char *name = frames_demangle(frame->symbol ? frame->symbol : "", &is_rust);
    bool is_standard = is_rust && is_standard_name(name);
    free(name);
    return is_standard;
}

/* In a mangled name, operator new is n and a letter, and std:: or one of its classes is S and one.
 */
bool frames_is_in_cxx_library(const struct frame *frame)
{
    if (!frame->symbol || !starts_with(frame->symbol, "_Z"))
        return false;
    const char *name = frame->symbol + strlen("_Z");
    name += strspn(name, "NKVRO");
    return *name == 'n' || (*name == 'S' && islower(name[1])) || starts_with(name, "9__gnu_cxx");
}

/* ---- Places ---- */

static const char *symbol_of(Dwarf_Die *function)
{
    Dwarf_Attribute attribute;
    const char *name =
        dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute));
    return name ? name : dwarf_diename(function);
}

static struct frame call_site_of(Dwarf_Die *unit, Dwarf_Die *inlined)
{
    Dwarf_Attribute attribute;
    Dwarf_Word file = 0;
    Dwarf_Word line = 0;
    Dwarf_Files *files = NULL;
    dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &file);
    dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &line);
    dwarf_getsrcfiles(unit, &files, NULL);
    return (struct frame){NULL, dwarf_filesrc(files, file, NULL, NULL), (int)line};
}

/* Each inlined function gives its name to the last frame, and adds one for where it was called. */
// NOLINTNEXTLINE(misc-no-recursion): scopes nest
static void add_inlined(struct frames *frames, Dwarf_Die *unit, Dwarf_Die *scope,
                        Dwarf_Addr address)
{
    Dwarf_Die child;
    for (int end = dwarf_child(scope, &child); end == 0; end = dwarf_siblingof(&child, &child)) {
        if (dwarf_haspc(&child, address) > 0 || dwarf_tag(&child) == DW_TAG_namespace)
            add_inlined(frames, unit, &child, address);
    }
    if (dwarf_tag(scope) == DW_TAG_inlined_subroutine) {
        frames->frame[frames->count - 1].symbol = symbol_of(scope);
        frames->count += frames->count < COUNT_OF(frames->frame);
        frames->frame[frames->count - 1] = call_site_of(unit, scope);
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

void frames_at(Dwfl_Module *module, Dwarf_Addr address, struct frames *frames)
{
    frames->compiler = NULL;
    frames->count = 1;
    frames->frame[0] = (struct frame){0};
    if (!module)
        return;
    Dwarf_Addr bias = 0;
    Dwarf_Die *unit = unit_at(module, address, &bias);
    Dwarf_Line *line = unit ? dwarf_getsrc_die(unit, address - bias) : NULL;
    if (line) {
        Dwarf_Attribute attribute;
        frames->compiler = dwarf_formstring(dwarf_attr(unit, DW_AT_producer, &attribute));
        frames->frame[0].file = dwarf_linesrc(line, NULL, NULL);
        dwarf_lineno(line, &frames->frame[0].line);
        add_inlined(frames, unit, unit, address - bias);
    }
    GElf_Off into = 0;
    GElf_Sym symbol;
    const char *name = dwfl_module_addrinfo(module, address, &into, &symbol, NULL, NULL, NULL);
    /* In a stripped file, the nearest symbol is seldom the right one. */
    frames->frame[frames->count - 1].symbol = name && into < symbol.st_size ? name : NULL;
}
