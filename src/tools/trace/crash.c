#include "crash.h"

#include "access.h"
#include "finding.h"
#include "process.h"
#include "remedy.h"

#include <inttypes.h>

static void explain_heap_address(struct finding *finding, const struct access *access,
                                 const struct block_record *block)
{
    size_t offset = access->address - block->block;
    size_t align = access->needed_align;
    finding_print_block(finding, block, access->address);
    if (align == 0)
        return;
    if (offset % align != 0) {
        fprintf(
            finding->out,
            "  no minimum alignment can cure this: offset %zu is not a multiple of %zu\n"
            "  to fix the source: align the data within the block, or use an unaligned access\n",
            offset, align);
        return;
    }
    remedy_print_source_change(finding->out, block, align);
    remedy_print_command(finding->out, align);
}

static void explain_variable(FILE *out, uintptr_t address, const char *where)
{
    fprintf(out,
            "  no minimum alignment can cure this: %#" PRIxPTR " is %s\n"
            "  to fix the source: declare the variable with alignas, or use an unaligned access\n",
            address, where);
}

static void explain_address(struct finding *finding, const struct access *access)
{
    uintptr_t address = access->address;
    struct mapping mapping = process_mapping(finding->thread, address);
    struct block_record block = process_block(finding->thread, address);
    /* A coroutine's stack is a block, and shares its mapping with others. */
    struct mapping stack = process_mapping(finding->thread, access->stack_pointer);
    struct block_record stack_block = process_block(finding->thread, access->stack_pointer);
    bool is_on_stack = stack_block.block != 0 ? block.block == stack_block.block
                                              : block.block == 0 && mapping.end == stack.end;
    if (is_on_stack || mapping.is_main_stack)
        explain_variable(finding->out, address, "on the stack");
    else if (block.block != 0)
        explain_heap_address(finding, access, &block);
    else if (mapping.is_file)
        explain_variable(finding->out, address, "in static data or a mapped file");
    else if (!finding_has_our_library(finding))
        fputs("  libaligned is not loaded in this process, so nothing is known of its blocks;\n"
              "      it may be static, or its parent may have cleared LD_PRELOAD\n",
              finding->out);
    else
        fprintf(finding->out,
                "  no minimum alignment can cure this: %#" PRIxPTR " is in no live block\n"
                "      it is in a freed one, past the end of one, in static data, or in the\n"
                "      program's own mapping\n",
                address);
}

/* A handler often restores the default action and returns, to fault once more. */
static bool is_repeat(pid_t thread, const struct access *access)
{
    static pid_t last_thread;
    static struct access last;
    bool repeat = thread == last_thread && access->address == last.address &&
                  access->instruction_address == last.instruction_address;
    last_thread = thread;
    last = *access;
    return repeat;
}

void crash_explain_if_misaligned(pid_t thread, const siginfo_t *signal)
{
    struct access access;
    if (!access_is_misaligned(thread, signal, &access) || is_repeat(thread, &access))
        return;
    struct finding finding;
    finding_begin(&finding, thread, "misaligned access");
    if (access.needed_align != 0)
        fprintf(finding.out, "  %s needs %zu-byte alignment, but %#" PRIxPTR " is %zu mod %zu:\n",
                access.instruction, access.needed_align, access.address,
                (size_t)(access.address % access.needed_align), access.needed_align);
    finding_print_thread_stack(&finding, 0);
    explain_address(&finding, &access);
    finding_end(&finding);
}
