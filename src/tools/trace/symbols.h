/* Prints code addresses as functions, files and lines. */
#pragma once

#include <elfutils/libdwfl.h>
#include <stdbool.h>
#include <stdio.h>

void symbols_begin_stack(void);

/* One line for each function, inlined ones too. Code of libaligned's own is left out. Returns false
 * once it has printed main, beyond which a stack is of no interest. */
bool symbols_print(FILE *out, Dwfl *dwfl, Dwarf_Addr address);

/* A whole stack, from its return addresses. */
void symbols_print_calls(FILE *out, Dwfl *dwfl, const uintptr_t *returns, size_t depth);

/* Whether the module is libaligned, whose frames are never printed. */
bool symbols_are_ours(const char *path);
