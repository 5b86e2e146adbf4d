#include "findings_json.h"

#include "advice.h"
#include "base/json.h"
#include "cost.h"
#include "draft.h"
#include "remedy.h"
#include "session.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static void print_text(FILE *out, const char *key, const char *text)
{
    fprintf(out, "%s", key);
    json_print_string(out, text);
}

static void print_and_free(FILE *out, const char *key, char *text)
{
    print_text(out, key, text);
    free(text);
}

static void print_frames(FILE *out, const char *key, const char *lines)
{
    fprintf(out, "%s[", key);
    for (const char *line = lines; line && *line != '\0'; line += *line == '\n') {
        const char *separator = line > lines ? ", " : "";
        line += strspn(line, " ");
        int length = (int)strcspn(line, "\n");
        print_and_free(out, separator, text_of("%.*s", length, line));
        line += length;
    }
    fputc(']', out);
}

static void print_block(FILE *out, const struct finding *finding)
{
    const struct block_record *block = &finding->origin.block;
    fputs(",\n     \"block\": ", out);
    if (finding->origin.kind != ORIGIN_HEAP) {
        fputs("null", out);
        return;
    }
    fprintf(out, "{\"size\": %zu, \"offset\": %zu", block->size,
            (size_t)(finding->origin.address - block->block));
    print_text(out, ", \"allocated_by\": ", entry_name(block->entry));
    print_text(out, ", \"library\": ", *finding->cure.library ? finding->cure.library : NULL);
    print_frames(out, ", \"stack\": ", finding->allocation_stack);
    fputc('}', out);
}

static void print_finding(FILE *out, const struct finding *finding, const struct advice *advice)
{
    static const char *const kinds[] = {"misaligned_access", "direct_io", "misuse"};
    print_text(out, "\n    {\"kind\": ", kinds[finding->kind]);
    print_text(out, ", \"problem\": ", finding->problem);
    print_text(out, ", \"program\": ", finding->program);
    fprintf(out, ",\n     \"count\": %" PRIu64 ", \"count_is_exact\": %s, \"processes\": %zu",
            finding->count, finding->count_is_too_low ? "false" : "true", finding->process_count);
    print_text(out, ",\n     \"instruction\": ", finding->instruction);
    fprintf(out, ", \"needed_alignment\": %zu", finding->needed_align);
    print_frames(out, ",\n     \"stack\": ", finding->stack);
    print_text(out, ",\n     \"memory\": ", origin_name(finding->origin.kind));
    print_block(out, finding);
    char *obstacle = advice_obstacle(advice, finding);
    print_and_free(out, ",\n     \"rule\": ", obstacle ? NULL : cure_rules_text(&finding->cure, 1));
    print_and_free(out, ", \"why_no_rule\": ", obstacle);
    print_text(out, ",\n     \"text\": ", finding->explanation);
    fputc('}', out);
}

/* The cure may be NULL. */
static void print_cure(FILE *out, const char *prefix, const struct cure *cure)
{
    fprintf(out, ",\n  \"%srules\": ", prefix);
    print_and_free(out, "", cure ? cure_rules_text(cure->rules.rule, cure->rules.count) : NULL);
    fprintf(out, ",\n  \"%scommand\": ", prefix);
    print_and_free(out, "", cure ? remedy_command(cure) : NULL);
    fprintf(out, ",\n  \"%sextra_bytes\": ", prefix);
    if (cure && session.suggests)
        fprintf(out, "%" PRIu64, cost_of(&cure->added));
    else
        fputs("null", out);
}

void findings_json_print(FILE *out, size_t processes_left)
{
    struct advice advice = advice_for_findings();
    fputs("{\n  \"version\": 1,\n  \"findings\": [", out);
    for (const struct finding *finding = findings; finding; finding = finding->next) {
        print_finding(out, finding, &advice);
        fputs(finding->next ? "," : "\n  ", out);
    }
    fputc(']', out);
    print_cure(out, "", advice.has_narrow ? &advice.narrow : NULL);
    print_cure(out, "blanket_", advice.has_blanket ? &advice.blanket : NULL);
    fprintf(out, ",\n  \"processes_left\": %zu\n}\n", processes_left);
}
