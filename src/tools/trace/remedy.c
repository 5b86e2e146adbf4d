#include "remedy.h"

#include "draft.h"
#include "process.h"

#include <fcntl.h>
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
    FILE *in = fdopen(process_open(launcher, "cmdline", O_RDONLY), "r");
    FILE *out = open_memstream(&command.words, &command.size);
    if (!in || !out)
        exit(EXIT_FAILURE);
    size_t argument = 0;
    for (int letter = 0; (letter = fgetc(in)) != EOF; argument += letter == '\0') {
        if (argument >= first_argument)
            fputc(letter, out);
    }
    fclose(out);
    fclose(in);
}

const char *remedy_program(void)
{
    return command.words;
}

void remedy_print_source_change(FILE *out, const struct block_record *block, size_t align)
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

static void print_program(FILE *out)
{
    fputs(" --", out);
    for (size_t at = 0; at < command.size; at += strlen(command.words + at) + 1)
        print_quoted(out, " ", command.words + at);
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
