/* One finding about a stopped thread, and the parts that every kind of finding has. */
#pragma once

#include "modes/tracked/protocol.h"

#include <elfutils/libdwfl.h>
#include <stdio.h>

struct finding {
    pid_t thread;
    Dwfl *dwfl;
    FILE *out;
    char *text;
    size_t length;
};

/* Starts with the headline. */
void finding_begin(struct finding *finding, pid_t thread, const char *problem);
/* Writes it to standard error in one piece. */
void finding_end(struct finding *finding);

bool finding_has_our_library(const struct finding *finding);

void finding_print_thread_stack(struct finding *finding, unsigned skipped_frames);

/* The block that holds the address, and where it was allocated and freed. */
void finding_print_block(struct finding *finding, const struct block_record *record,
                         uintptr_t address);

/* Once the program has gone, lets go of a pipe on standard error, whose reader would otherwise wait
 * for every daemon left behind. Later findings go to their own process's standard error. */
void finding_release_pipe(void);
