#include "crash.h"

#include "access.h"
#include "finding.h"
#include "tracee.h"

#include <inttypes.h>
#include <string.h>

static void print_source_change(FILE *out, const struct block_record *block, size_t align)
{
    fputs("  to fix the source: ", out);
    if (block->requested_align != 0 && block->entry != ENTRY_ALIGNED_NEW)
        fprintf(out, "ask %s for alignment %zu\n", entry_name(block->entry), align);
    else if (block->entry == ENTRY_NEW || block->entry == ENTRY_ALIGNED_NEW)
        fprintf(out,
                "declare the type alignas(%zu) and compile with -std=c++17 or -faligned-new,\n"
                "      or use aligned::allocator<T, %zu>\n",
                align, align);
    else if (block->entry == ENTRY_MALLOC)
        fprintf(out, "replace malloc by aligned_alloc(%zu, size)\n", align);
    else if (block->entry == ENTRY_CALLOC)
        fprintf(out, "replace calloc by aligned_alloc(%zu, size) and memset, or aligned_calloc\n",
                align);
    else
        fprintf(out, "replace %s by aligned_realloc(block, %zu, size)\n", entry_name(block->entry),
                align);
}

/* So that the line can be pasted into a shell. */
static void print_quoted(FILE *out, const char *word)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_./+-";
    const char *quote = word[strspn(word, plain)] == '\0' ? "" : "'";
    fputs(quote, out);
    for (; *word != '\0'; word++) {
        if (*word == '\'')
            fputs("'\\''", out);
        else
            fputc(*word, out);
    }
    fputs(quote, out);
}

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
    print_source_change(finding->out, block, align);
    fprintf(finding->out, "  to run it as it is: aligned-run -a %zu -- ", align);
    print_quoted(finding->out, finding->program);
    fputc('\n', finding->out);
}

static void explain_other_address(struct finding *finding, const struct access *access)
{
    struct mapping mapping = tracee_mapping(finding->thread, access->address);
    const char *where =
        mapping.is_file ? "in static data or a mapped file" : "in no live heap block";
    if (mapping.is_main_stack ||
        (mapping.start <= access->stack_pointer && access->stack_pointer < mapping.end))
        where = "on the stack";
    fprintf(finding->out,
            "  no minimum alignment can cure this: %#" PRIxPTR " is %s\n"
            "  to fix the source: declare the variable with alignas, or use an unaligned access\n",
            access->address, where);
}

/* A handler often restores the default action and returns, to fault once more. */
static bool is_repeat(pid_t thread, const struct access *access)
{
    static pid_t last_thread;
    static uintptr_t last_instruction;
    bool repeat = thread == last_thread && access->instruction_address == last_instruction;
    last_thread = thread;
    last_instruction = access->instruction_address;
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
    finding_print_thread_stack(&finding);
    struct block_record block = tracee_block(thread, access.address);
    if (block.block != 0)
        explain_heap_address(&finding, &access, &block);
    else
        explain_other_address(&finding, &access);
    finding_end(&finding);
}
