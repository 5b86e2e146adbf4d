#include "misuse.h"

#include "finding.h"
#include "process.h"

#include <inttypes.h>

static const char *name_problem(const struct question *question, const struct block_record *block)
{
    switch (question->misuse) {
    case MISUSE_OVERRUN:
        return "write past the end of a block";
    case MISUSE_WRONG_SIZE:
        return "delete or free with the wrong size";
    case MISUSE_WRONG_ALIGNMENT:
        return "delete or free with the wrong alignment";
    default:
        if (block->block == 0)
            return "free of a pointer that is not ours";
        return block->block == question->address ? "double free"
                                                 : "free of a pointer that is not a block's start";
    }
}

static void print_detail(FILE *out, const struct question *question)
{
    if (question->misuse == MISUSE_OVERRUN)
        fprintf(out, "  the byte at offset %zu was overwritten\n", question->value);
    else if (question->misuse == MISUSE_WRONG_SIZE)
        fprintf(out, "  the caller gave size %zu\n", question->value);
    else if (question->misuse == MISUSE_WRONG_ALIGNMENT && question->value != 0)
        fprintf(out, "  the caller gave alignment %zu\n", question->value);
    else if (question->misuse == MISUSE_WRONG_ALIGNMENT)
        fputs("  the caller gave no alignment\n", out);
}

void misuse_explain(pid_t thread, const struct question *question)
{
    /* A pointer into a live block is that, whatever was freed there earlier. */
    struct block_record block = question->record;
    if (question->misuse == MISUSE_BAD_POINTER && block.block != question->address) {
        struct block_record live = process_block(thread, question->address);
        block = live.block != 0 ? live : block;
    }
    struct finding finding;
    finding_begin(&finding, thread, name_problem(question, &block));
    print_detail(finding.out, question);
    fputs("  found in a call from:\n", finding.out);
    /* The innermost frame is the system call that asked us. */
    finding_print_thread_stack(&finding, 1);
    if (block.block != 0)
        finding_print_block(&finding, &block, question->address);
    else
        fprintf(finding.out,
                "  %#" PRIxPTR
                " is in no block of the heap, live or lately freed. It never came from\n"
                "      malloc, was freed long ago, or the 16 bytes before it were overwritten\n",
                question->address);
    finding_end(&finding);
}
