#include "finding.h"

#include "base/text.h"
#include "modules.h"
#include "process.h"
#include "symbols.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { THREAD_STACK_DEPTH = 24 };

static bool pipe_is_released;

void finding_begin(struct finding *finding, pid_t thread, const char *problem)
{
    *finding = (struct finding){.thread = thread, .dwfl = modules_open(thread)};
    finding->out = open_memstream(&finding->text, &finding->length);
    if (!finding->out)
        exit(EXIT_FAILURE);
    char program[256] = "?";
    int arguments = process_open(thread, "cmdline", O_RDONLY);
    ssize_t length = read(arguments, program, sizeof program - 1);
    program[length > 0 ? length : 1] = '\0';
    close(arguments);
    fprintf(finding->out, "aligned-run: %s in %s (thread %d)\n", problem, program, thread);
}

void finding_end(struct finding *finding)
{
    fclose(finding->out);
    int errors = pipe_is_released
                     ? process_open(finding->thread, "fd/2", O_WRONLY | O_APPEND | O_NONBLOCK)
                     : dup(STDERR_FILENO);
    dprintf(errors, "%s", text_make_printable(finding->text, "\n"));
    close(errors);
    free(finding->text);
    dwfl_end(finding->dwfl);
}

static int stop_at_our_library(Dwfl_Module *module, void **data, const char *path, Dwarf_Addr start,
                               void *unused)
{
    (void)module, (void)data, (void)start, (void)unused;
    return symbols_are_ours(path) ? DWARF_CB_ABORT : DWARF_CB_OK;
}

bool finding_has_our_library(const struct finding *finding)
{
    return dwfl_getmodules(finding->dwfl, stop_at_our_library, NULL, 0) > 0;
}

struct walk {
    struct finding *finding;
    unsigned skipped_frames;
    unsigned depth;
};

static int print_live_frame(Dwfl_Frame *frame, void *argument)
{
    struct walk *walk = argument;
    Dwarf_Addr address = 0;
    bool is_current = false;
    if (!dwfl_frame_pc(frame, &address, &is_current))
        return DWARF_CB_ABORT;
    /* A return address belongs to the line after the call. */
    bool goes_on = walk->depth < walk->skipped_frames ||
                   symbols_print(walk->finding->out, walk->finding->dwfl, address - !is_current);
    return goes_on && ++walk->depth < THREAD_STACK_DEPTH ? DWARF_CB_OK : DWARF_CB_ABORT;
}

void finding_print_thread_stack(struct finding *finding, unsigned skipped_frames)
{
    struct walk walk = {finding, skipped_frames, 0};
    if (finding->dwfl && dwfl_linux_proc_attach(finding->dwfl, finding->thread, true) == 0)
        dwfl_getthread_frames(finding->dwfl, finding->thread, print_live_frame, &walk);
}

static void print_recorded_stack(struct finding *finding, const struct call_stack *stack)
{
    uintptr_t returns[CALL_STACK_DEPTH];
    size_t depth = process_call_stack(finding->thread, stack, returns);
    for (size_t i = 0; i < depth && symbols_print(finding->out, finding->dwfl, returns[i] - 1);)
        i++;
}

void finding_print_block(struct finding *finding, const struct block_record *record,
                         uintptr_t address)
{
    fprintf(finding->out,
            "  %#" PRIxPTR " is at offset %zu in a block of %zu bytes at %#" PRIxPTR "\n"
            "  allocated by %s",
            address, (size_t)(address - record->block), record->size, record->block,
            entry_name(record->entry));
    if (record->requested_align != 0)
        fprintf(finding->out, " with alignment %zu", record->requested_align);
    fputs(":\n", finding->out);
    print_recorded_stack(finding, record->allocated_at);
    if (record->freed_at) {
        fputs("  first freed:\n", finding->out);
        print_recorded_stack(finding, record->freed_at);
    }
}

void finding_release_pipe(void)
{
    struct stat errors;
    pipe_is_released = fstat(STDERR_FILENO, &errors) == 0 &&
                       (S_ISFIFO(errors.st_mode) || S_ISSOCK(errors.st_mode));
    if (pipe_is_released)
        dup2(STDIN_FILENO, STDERR_FILENO);
}
