#include "tools/trace/output/summary.h"

#include "base/units.h"
#include "tools/trace/advice/advice.h"
#include "tools/trace/advice/cost.h"
#include "tools/trace/advice/remedy.h"
#include "tools/trace/findings/blind_spots.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static void print_count(FILE *out, const struct finding *finding)
{
    fprintf(out, "%s%" PRIu64 " time%s", finding->count_is_too_low ? "at least " : "",
            finding->count, finding->count == 1 ? "" : "s");
    if (finding->process_count > 1)
        fprintf(out, " in %zu processes", finding->process_count);
    fputc('\n', out);
}

void summary_print_repeats(FILE *out)
{
    for (const struct finding *finding = findings; finding; finding = finding->next) {
        if (finding->process_count == 1 && (finding->count == 1 || finding->kind == FINDING_ACCESS))
            continue;
        fprintf(out, "aligned-run: that finding in %s (%s) showed ", finding->program,
                finding->problem);
        print_count(out, finding);
    }
}

static size_t print_findings(FILE *out, const struct advice *advice)
{
    size_t number = 0;
    for (const struct finding *finding = findings; finding; finding = finding->next) {
        fprintf(out, "\n%zu. %s in %s, ", ++number, finding->problem, finding->program);
        print_count(out, finding);
        fputs(finding->explanation, out);
        char *obstacle = finding->obstacle ? NULL : advice_obstacle(advice, finding);
        if (obstacle)
            fprintf(out, "  no rule can cure this: %s\n", obstacle);
        free(obstacle);
        if (finding->was_fatal)
            fputs("  the process could not be taken past this, so it may have more bugs\n", out);
    }
    return number;
}

static void print_command(FILE *out, const char *heading, const struct cure *cure)
{
    char *command = remedy_command(cure);
    fprintf(out, "%s (about %s more memory in this run%s):\n  %s\n", heading,
            size_in_units(cost_of(&cure->added)).text,
            cure->needs_python_malloc ? ", not counting Python's pool" : "", command);
    free(command);
}

static bool differ(const struct rules *a, const struct rules *b)
{
    char *first = cure_rules_text(a->rule, a->count);
    char *second = cure_rules_text(b->rule, b->count);
    bool is_different = strcmp(first, second) != 0;
    free(first);
    free(second);
    return is_different;
}

static void print_advice(FILE *out, const struct advice *advice, size_t count)
{
    fputc('\n', out);
    if (!advice->has_narrow) {
        fprintf(out, "No rule can cure %s.\n", count == 1 ? "it" : "any of them");
        return;
    }
    if (advice->narrow.cured < count)
        fprintf(out, "Rules can cure only %zu of the %zu.\n", advice->narrow.cured, count);
    if (advice->narrow.has_too_many_rules)
        fprintf(out, "That takes more than the limit of %d rules; these are the first.\n",
                RULES_MAX);
    if (advice->is_from_samples)
        fprintf(out,
                "An instruction faulted so often that its faults were only sampled, so it may have "
                "used\nother blocks too. %s\n",
                advice->is_by_library ? "If this command fails, run it again with --suggest."
                                      : "That is why the rules cover the blocks of every library.");
    print_command(out, "To run it as it is", &advice->narrow);
    if (advice->has_blanket && differ(&advice->narrow.rules, &advice->blanket.rules))
        print_command(out, "Or, for the blocks of every library", &advice->blanket);
}

void summary_print(FILE *out, size_t processes_left)
{
    size_t count = 0;
    for (const struct finding *finding = findings; finding; finding = finding->next)
        count++;
    if (count == 0)
        fprintf(out, "aligned-run: nothing found in %s", remedy_program());
    else
        fprintf(out, "aligned-run: %zu finding%s in %s", count, count == 1 ? "" : "s",
                remedy_program());
    if (processes_left > 0)
        fprintf(out, " so far; it left %zu process%s running", processes_left,
                processes_left == 1 ? "" : "es");
    fputc('\n', out);
    blind_spots_print(out);
    if (count == 0)
        return;
    struct advice advice = advice_for_findings();
    print_advice(out, &advice, print_findings(out, &advice));
}
