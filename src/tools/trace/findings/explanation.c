#include "tools/trace/findings/explanation.h"

#include "base/loaded/objects.h"
#include "tools/trace/advice/remedy.h"
#include "tools/trace/dwarf/modules.h"
#include "tools/trace/dwarf/stack_text.h"
#include "tools/trace/output/output.h"
#include "tools/trace/ptrace/process.h"
#include "tools/trace/ptrace/tracee.h"
#include "tools/trace/session.h"

#include <inttypes.h>
#include <stdlib.h>

enum { THREAD_STACK_DEPTH = 24 };

void explanation_begin(struct explanation *explanation, const struct sighting *sighting)
{
    *explanation = (struct explanation){sighting, .dwfl = modules_open(sighting->thread)};
    draft_begin(&explanation->draft);
    explanation->out = explanation->draft.out;
    size_t size = 0;
    char *words = proc_read(sighting->thread, "cmdline", &size);
    explanation->texts.program = format_text("%.255s", size > 0 ? words : "?");
    explanation->texts.command_line = remedy_quote_words(words, size);
    free(words);
    /* A test suite runs one program in many ways. */
    if (tracee_of(sighting->thread)->process != session.program)
        fprintf(explanation->out, "  run as: %.1000s\n", explanation->texts.command_line);
}

static void print_now(const struct explanation *explanation, const struct finding *finding)
{
    struct draft draft;
    draft_begin(&draft);
    fprintf(draft.out, "aligned-run: %s in %s (thread %d)\n%s", finding->problem,
            explanation->texts.program, explanation->sighting->thread,
            explanation->texts.explanation);
    if (finding->cure.align != 0)
        remedy_print_for_one(draft.out, finding);
    output_print(explanation->sighting->thread, draft_end(&draft));
}

static void keep_first(char **kept, char *text)
{
    if (*kept)
        free(text);
    else
        *kept = text;
}

static void keep_first_stack(struct stack_text *kept, struct stack_text *stack)
{
    if (kept->text)
        stack_text_free(stack);
    else
        *kept = *stack;
}

void explanation_end(struct explanation *explanation, struct finding *finding)
{
    struct finding *texts = &explanation->texts;
    texts->explanation = draft_end(&explanation->draft);
    dwfl_end(explanation->dwfl);
    if (!session.suggests)
        print_now(explanation, finding);
    keep_first(&finding->program, texts->program);
    keep_first(&finding->instruction, texts->instruction);
    keep_first(&finding->command_line, texts->command_line);
    keep_first_stack(&finding->stack, &texts->stack);
    keep_first_stack(&finding->allocation_stack, &texts->allocation_stack);
    keep_first(&finding->obstacle, texts->obstacle);
    keep_first(&finding->explanation, texts->explanation);
}

/* ---- Stacks ---- */

struct walk {
    struct stack_text *stack;
    Dwfl *dwfl;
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
                   stack_text_add(walk->stack, walk->dwfl, address - !is_current);
    return goes_on && ++walk->depth < THREAD_STACK_DEPTH ? DWARF_CB_OK : DWARF_CB_ABORT;
}

void explanation_add_thread_stack(struct explanation *explanation, unsigned skipped_frames)
{
    struct walk walk = {&explanation->texts.stack, explanation->dwfl, skipped_frames, 0};
    stack_text_begin(walk.stack);
    pid_t thread = explanation->sighting->thread;
    if (walk.dwfl && dwfl_linux_proc_attach(walk.dwfl, thread, true) == 0)
        dwfl_getthread_frames(walk.dwfl, thread, print_live_frame, &walk);
    stack_text_end(walk.stack);
    fputs(walk.stack->text, explanation->out);
}

static void add_recorded_stack(const struct explanation *explanation,
                               const struct call_stack *address, struct stack_text *text)
{
    struct recorded_stack stack = process_call_stack(explanation->sighting->thread, address);
    stack_text_of_calls(text, explanation->dwfl, stack.returns, stack.depth);
    fprintf(explanation->out, ":\n%s", text->text);
}

/* ---- Where the address came from ---- */

size_t explanation_passed_alignment(const struct explanation *explanation)
{
    const struct block_record *block = &explanation->sighting->origin.block;
    size_t odd =
        process_call_stack(explanation->sighting->thread, block->allocated_at).odd_alignment;
    return odd < block->requested_align && odd > block->requested_align / 2
               ? odd
               : block->requested_align;
}

void explanation_add_block(struct explanation *explanation)
{
    FILE *out = explanation->out;
    const struct origin *origin = &explanation->sighting->origin;
    const struct block_record *block = &origin->block;
    fprintf(out,
            "  %#" PRIxPTR " is at offset %zu in a block of %zu bytes at %#" PRIxPTR "\n"
            "  allocated by %s",
            origin->address, (size_t)(origin->address - block->block), block->size, block->block,
            entry_name(block->entry));
    size_t passed = explanation_passed_alignment(explanation);
    if (passed != 0)
        fprintf(out, " with alignment %zu%s", passed,
                is_power_of_two(passed) ? "" : ", which is not a power of two");
    add_recorded_stack(explanation, block->allocated_at, &explanation->texts.allocation_stack);
    if (block->freed_at) {
        struct stack_text freed;
        fputs("  first freed", out);
        add_recorded_stack(explanation, block->freed_at, &freed);
        stack_text_free(&freed);
    }
}

/* Takes the obstacle over. */
static void add_obstacle(struct explanation *explanation, char *obstacle)
{
    explanation->texts.obstacle = obstacle;
    fprintf(explanation->out, "  no minimum alignment can cure this: %s\n", obstacle);
}

static void add_cure_in_block(struct explanation *explanation, const struct finding *finding,
                              const char *way_out)
{
    const struct origin *origin = &explanation->sighting->origin;
    size_t offset = origin->address - origin->block.block;
    size_t align = explanation->sighting->needed_align;
    if (offset % align == 0) {
        if (origin->kind == ORIGIN_HEAP)
            remedy_print_source_change(explanation->out, &origin->block,
                                       &explanation->texts.allocation_stack, align);
        return;
    }
    if (finding->cure.align != 0)
        fprintf(explanation->out,
                "  offset %zu is not a multiple of %zu, so it takes a rule with an offset\n",
                offset, align);
    else
        add_obstacle(explanation,
                     format_text("offset %zu is not a multiple of %zu, and %s", offset, align,
                                 offset % MALLOC_ALIGN != 0
                                     ? "a rule's offset must be a multiple of 16"
                                     : "no rule may shift the block of an aligned call"));
    fprintf(explanation->out, "  to fix the source: align the data within the block, or %s\n",
            way_out);
}

static int stop_at_our_library(Dwfl_Module *module, void **data, const char *path, Dwarf_Addr start,
                               void *unused)
{
    (void)module, (void)data, (void)start, (void)unused;
    return objects_path_is_libaligned(path) ? DWARF_CB_ABORT : DWARF_CB_OK;
}

static void add_unknown_origin(struct explanation *explanation)
{
    if (dwfl_getmodules(explanation->dwfl, stop_at_our_library, NULL, 0) > 0) {
        add_obstacle(explanation, format_text("%#" PRIxPTR " is in no live block",
                                              explanation->sighting->origin.address));
        fputs("      it is in a freed one, past the end of one, in static data, or in the\n"
              "      program's own mapping\n",
              explanation->out);
        return;
    }
    explanation->texts.obstacle = format_text("libaligned is not loaded in this process");
    fputs("  libaligned is not loaded in this process, so nothing is known of its blocks;\n"
          "      it may be static, or its parent may have cleared LD_PRELOAD\n",
          explanation->out);
}

void explanation_add_origin(struct explanation *explanation, const struct finding *finding,
                            const char *way_out)
{
    const struct origin *origin = &explanation->sighting->origin;
    if (origin->kind == ORIGIN_HEAP) {
        explanation_add_block(explanation);
    } else if (origin->kind == ORIGIN_PYTHON_POOL) {
        fprintf(explanation->out,
                "  %#" PRIxPTR " is at offset %zu in a block of %zu bytes in Python's own pool\n"
                "  rules reach such blocks only with PYTHONMALLOC=malloc\n",
                origin->address, (size_t)(origin->address - origin->block.block),
                origin->block.size);
    } else if (origin->kind == ORIGIN_STACK || origin->kind == ORIGIN_STATIC) {
        add_obstacle(explanation,
                     format_text("%#" PRIxPTR " is %s", origin->address,
                                 origin->kind == ORIGIN_STACK ? "on the stack"
                                                              : "in static data or a mapped file"));
        fprintf(explanation->out, "  to fix the source: declare the variable with alignas, or %s\n",
                way_out);
    } else {
        add_unknown_origin(explanation);
    }
    if (origin->block.block != 0 && explanation->sighting->needed_align != 0)
        add_cure_in_block(explanation, finding, way_out);
}
