#include "remedy.h"

#include "process.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

/* The launcher's arguments from the command on, each with its null. */
static struct {
    char *words;
    size_t size;
} command;

void remedy_remember_command(pid_t launcher, size_t first_argument)
{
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

static void print_quoted(FILE *out, const char *word)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_./+-,@=:";
    const char *quote = *word != '\0' && word[strspn(word, plain)] == '\0' ? "" : "'";
    fprintf(out, " %s", quote);
    for (; *word != '\0'; word++) {
        if (*word == '\'')
            fputs("'\\''", out);
        else
            fputc(*word, out);
    }
    fputs(quote, out);
}

void remedy_print_command(FILE *out, size_t align)
{
    fprintf(out, "  to run it as it is: aligned-run -a %zu", align);
    const char *rules = getenv("ALIGNED_MIN_ALIGN");
    if (rules && *rules != '\0') {
        fputs(" -a", out);
        print_quoted(out, rules);
    }
    fputs(" --", out);
    for (size_t at = 0; at < command.size; at += strlen(command.words + at) + 1)
        print_quoted(out, command.words + at);
    fputc('\n', out);
}
