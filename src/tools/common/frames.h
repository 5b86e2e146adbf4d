/* The functions, files and lines at a code address, from symbols and debug information. */
#pragma once

#include <elfutils/libdwfl.h>
#include <stdbool.h>

/* Its texts are the module's, or NULL. */
struct frame {
    const char *symbol;
    const char *file;
    int line;
};

struct frames {
    const char *compiler; /* and its options, or NULL */
    size_t count;
    struct frame frame[64]; /* the inlined ones come first, from the innermost */
};

/* There is always one, even if nothing is known of it. The module may be NULL. */
void frames_at(Dwfl_Module *module, Dwarf_Addr address, struct frames *frames);

/* The symbol as it stands in the source, to be freed. `is_rust` may be NULL. */
char *frames_demangle(const char *symbol, bool *is_rust);

/* The same, short enough for a line: a long name loses its template arguments. */
char *frames_short_name(const char *symbol);

/* Whether it is one of the header's inline functions, which are never shown. */
bool frames_is_our_wrapper(const struct frame *frame);

bool frames_is_in_system_header(const struct frame *frame);
bool frames_is_in_cxx_library(const struct frame *frame);
bool frames_is_in_rusts_library(const struct frame *frame);
