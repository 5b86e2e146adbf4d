#include "tools/trace/advice/remedy.h"

#include "tools/common/draft.h"
#include "tools/trace/ptrace/process.h"

#include <stdlib.h>
#include <string.h>

/* The launcher's arguments from the command on, each with its null. */
static struct {
    char *words;
    size_t size;
    char **launcher_words;
} command;

void remedy_remember_command(pid_t launcher, size_t first_argument, char **launcher_words)
{
    command.launcher_words = launcher_words;
    command.words = proc_read(launcher, "cmdline", &command.size);
    for (size_t i = 0; i < first_argument && command.size > 0; i++) {
        command.size -= strlen(command.words) + 1;
        command.words = strchr(command.words, '\0') + 1;
    }
}

const char *remedy_program(void)
{
    return command.words;
}

/* A container asks only for the alignment of its elements, and float cannot be given more. */
static bool shows_std_allocator(const char *stack)
{
    static const char *const signs[] = {"new_allocator<", "std::allocator", "std::vector<",
                                        "std::_Vector_base<", "std::__1::allocator"};
    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        if (strstr(stack, signs[i]))
            return true;
    }
    return false;
}

void remedy_print_source_change(FILE *out, const struct block_record *block,
                                const struct stack_text *stack, size_t align)
{
    fputs("  to fix the source: ", out);
    if ((block->entry == ENTRY_NEW || block->entry == ENTRY_ALIGNED_NEW) &&
        shows_std_allocator(stack->text) && !stack->may_predate_cxx17)
        fprintf(out, "give the container aligned::allocator<T, %zu>, from <aligned.hpp>\n", align);
    else if (block->requested_align != 0 && block->entry != ENTRY_ALIGNED_NEW)
        fprintf(out, "ask %s for alignment %zu\n", entry_name(block->entry), align);
    else if (block->entry == ENTRY_NEW || block->entry == ENTRY_ALIGNED_NEW)
        fprintf(out,
                "for a container, use aligned::allocator<T, %zu>; for a type of your own,\n"
                "      declare it alignas(%zu), which new heeds with -std=c++17\n",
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

static void print_quoted(FILE *out, const char *before, const char *word)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_./+-,@=:";
    /* zsh would expand a word that starts with an equals sign. */
    bool is_plain = *word != '\0' && *word != '=' && word[strspn(word, plain)] == '\0';
    const char *quote = is_plain ? "" : "'";
    fprintf(out, "%s%s", before, quote);
    for (; *word != '\0'; word++) {
        unsigned char letter = (unsigned char)*word;
        if (letter == '\'')
            fputs("'\\''", out);
        else if ((letter < ' ' && letter != '\n') || letter == 0x7f) /* would not survive pasting */
            fprintf(out, "'\"$(printf '\\%03o')\"'", letter);
        else
            fputc(letter, out);
    }
    fputs(quote, out);
}

static void print_rules(FILE *out, const struct rule *rules, size_t count)
{
    char *text = cure_rules_text(rules, count);
    if (count > 0)
        print_quoted(out, " -a ", text);
    free(text);
}

static void print_launcher(FILE *out, const struct cure *cure, const char *launcher)
{
    print_quoted(out, cure->needs_python_malloc ? "PYTHONMALLOC=malloc " : "", launcher);
}

char *remedy_quote_words(const char *words, size_t size)
{
    struct draft draft;
    draft_begin(&draft);
    for (size_t at = 0; at < size; at += strlen(words + at) + 1)
        print_quoted(draft.out, at > 0 ? " " : "", words + at);
    return draft_end(&draft);
}

static void print_program(FILE *out)
{
    char *quoted = remedy_quote_words(command.words, command.size);
    fprintf(out, " -- %s", quoted);
    free(quoted);
}

char *remedy_command(const struct cure *cure)
{
    struct draft draft;
    draft_begin(&draft);
    print_launcher(draft.out, cure, command.launcher_words[0]);
    print_rules(draft.out, cure->rules.rule, cure->rules.count);
    for (char **option = command.launcher_words + 1; *option; option++)
        print_quoted(draft.out, " ", *option);
    print_program(draft.out);
    return draft_end(&draft);
}

void remedy_print_for_one(FILE *out, const struct finding *finding)
{
    struct cure cure = cure_one(finding);
    fputs("  to run it as it is: ", out);
    print_launcher(out, &cure, "aligned-run");
    print_rules(out, cure.added.rule, cure.added.count);
    print_rules(out, cure.rules.rule + cure.added.count, cure.rules.count - cure.added.count);
    print_program(out);
    fputc('\n', out);
}
