#include "tools/trace/dwarf/stack_text.h"

#include "base/loaded/objects.h"
#include "base/text.h"

#include <string.h>

/* ---- Frames that say little ---- */

/* Every Rust thread enters the user's code through __rust_begin_short_backtrace. */
static bool is_outermost(const char *name, bool is_rust)
{
    if (!is_rust)
        return strcmp(name, "main") == 0;
    return strcmp(name + strcspn(name, ":"), "::main") == 0 ||
           strstr(name, "::__rust_begin_short_backtrace");
}

/* ---- Printing ---- */

/* Prints the start of a frame's line, or returns false if the frame is left out. The innermost one
 * never is, as it may be the intrinsic that faulted. */
static bool begin_frame(struct stack_text *stack, const struct frame *frame)
{
    if (stack->has_ended || frames_is_our_wrapper(frame))
        return false;
    const char *symbol = frame->symbol ? frame->symbol : "??";
    bool is_rust = false;
    char *name = frames_demangle(symbol, &is_rust);
    bool is_folded = stack->count > 0 && frames_is_in_rusts_library(frame);
    stack->has_ended = is_outermost(name, is_rust);
    free(name);
    if (is_folded) {
        stack->folded++;
        return false;
    }
    if (stack->folded > 0)
        fprintf(stack->draft.out, "      (%u more, in Rust's standard library)\n", stack->folded);
    stack->folded = 0;
    stack->shown = or_give_up(reallocarray(stack->shown, stack->count + 1, sizeof *stack->shown));
    struct shown_frame *shown = &stack->shown[stack->count++];
    *shown = (struct shown_frame){frame->symbol ? frames_short_name(symbol) : NULL,
                                  frame->file ? format_text("%s", frame->file) : NULL, frame->line};
    fprintf(stack->draft.out, "      %s", shown->function ? shown->function : symbol);
    return true;
}

static void print_frame(struct stack_text *stack, const struct frame *frame)
{
    if (begin_frame(stack, frame))
        fprintf(stack->draft.out, " at %s:%d\n", frame->file ? frame->file : "??", frame->line);
}

/* Of a long run of functions that were inlined from system headers, the ends say enough. */
static void print_with_lines(struct stack_text *stack, const struct frames *frames)
{
    for (size_t i = 0; i < frames->count;) {
        size_t run = 0;
        while (i + run + 1 < frames->count && frames_is_in_system_header(&frames->frame[i + run]))
            run++;
        print_frame(stack, &frames->frame[i]);
        if (run > 2)
            fprintf(stack->draft.out, "      (%zu more, inlined from system headers)\n", run - 2);
        i += run > 2 ? run - 1 : 1;
    }
}

void stack_text_begin(struct stack_text *stack)
{
    *stack = (struct stack_text){0};
    draft_begin(&stack->draft);
}

bool stack_text_add(struct stack_text *stack, Dwfl *dwfl, Dwarf_Addr address)
{
    Dwfl_Module *module = dwfl ? dwfl_addrmodule(dwfl, address) : NULL;
    const char *path = dwfl_module_info(module, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
    if (module && objects_path_is_libaligned(path))
        return true;
    struct frames frames;
    frames_at(module, address, &frames);
    const char *standard = frames.compiler ? strstr(frames.compiler, "C++") : NULL;
    /* gcc names the standard, and clang does not. */
    if (standard)
        stack->may_predate_cxx17 |=
            !starts_with(standard, "C++17") && !starts_with(standard, "C++2");
    else if (frames.compiler)
        stack->may_predate_cxx17 |= strstr(frames.compiler, "clang") != NULL;
    if (frames.frame[0].file) {
        print_with_lines(stack, &frames);
    } else if (begin_frame(stack, frames.frame)) {
        Dwarf_Addr bias = 0;
        if (module)
            dwfl_module_getelf(module, &bias);
        fprintf(stack->draft.out, " %s%s%s%#llx\n", module ? "in " : "at ", module ? path : "",
                module ? "+" : "", (unsigned long long)(address - bias));
    }
    return !stack->has_ended;
}

void stack_text_end(struct stack_text *stack)
{
    stack->text = draft_end(&stack->draft);
}

void stack_text_of_calls(struct stack_text *stack, Dwfl *dwfl, const uintptr_t *returns,
                         size_t depth)
{
    stack_text_begin(stack);
    for (size_t i = 0; i < depth && stack_text_add(stack, dwfl, returns[i] - 1);)
        i++;
    stack_text_end(stack);
}

void stack_text_free(struct stack_text *stack)
{
    for (size_t i = 0; i < stack->count; i++) {
        free(stack->shown[i].function);
        free(stack->shown[i].file);
    }
    free(stack->shown);
    free(stack->text);
}
