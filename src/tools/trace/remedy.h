/* What cures a misaligned access to a block whose start is at fault. */
#pragma once

#include "modes/tracked/protocol.h"

#include <stdio.h>

/* Call it before the launcher has become the program. The command starts at that argument. */
void remedy_remember_command(pid_t launcher, size_t first_argument);

void remedy_print_source_change(FILE *out, const struct block_record *block, size_t align);

/* The user's command and rules, with this minimum added, ready to paste into a shell. */
void remedy_print_command(FILE *out, size_t align);
