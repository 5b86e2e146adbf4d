#define ALIGNED_NO_MACROS
#include "aligned_malloc.h"
#include "base/compiler.h"
#include "base/units.h"
#include "config/config.h"
#include "report/format.h"

#include <inttypes.h>
#include <unistd.h>

static const char full_bar[] = "########################";

/* Each row of the size histogram covers this many powers of two. */
enum { LOGS_PER_SIZE_ROW = 4, FIRST_SIZE_ROW_LOG = 6, LAST_SIZE_ROW_LOG = 22 };

static void print_row(FILE *out, const char *label, struct aligned_tally tally, uint64_t all_calls)
{
    if (tally.calls == 0)
        return;
    /* Other threads may still be counting, so a part can exceed the whole. */
    double share = tally.calls < all_calls ? (double)tally.calls / (double)all_calls : 1;
    fprintf(out, "    %-16s %12" PRIu64 " %11s  %.*s\n", label, tally.calls,
            size_in_units(tally.bytes).text, 1 + (int)(share * (sizeof full_bar - 2)), full_bar);
}

static void print_sizes(FILE *out, const struct aligned_stats *stats)
{
    struct aligned_tally row = {0, 0};
    char label[32];
    for (unsigned log = 0; log < COUNT_OF(stats->by_size); log++) {
        row.calls += stats->by_size[log].calls;
        row.bytes += stats->by_size[log].bytes;
        if (log >= FIRST_SIZE_ROW_LOG && log <= LAST_SIZE_ROW_LOG &&
            (log - FIRST_SIZE_ROW_LOG) % LOGS_PER_SIZE_ROW == 0) {
            snprintf(label, sizeof label, "up to %s", size_in_units(UINT64_C(1) << log).text);
            print_row(out, label, row, stats->total.calls);
            row = (struct aligned_tally){0, 0};
        }
    }
    print_row(out, "larger", row, stats->total.calls);
}

static void print_histograms(FILE *out, const struct aligned_stats *stats)
{
    fprintf(out, "  %-18s %12s %11s\n", "by entry point", "calls", "bytes");
    for (size_t i = 0; i < stats->entry_point_count; i++)
        print_row(out, stats->entry_point_names[i], stats->by_entry_point[i], stats->total.calls);
    fputs("  by alignment given\n", out);
    for (unsigned log = 0; log < COUNT_OF(stats->by_alignment); log++)
        print_row(out, size_in_units(UINT64_C(1) << log).text, stats->by_alignment[log],
                  stats->total.calls);
    fputs("  by size\n", out);
    print_sizes(out, stats);
}

static void print_rules(FILE *out, const struct aligned_stats *stats)
{
    if (stats->rule_count == 0)
        fputs("  no rules\n", out);
    for (const struct aligned_rule_stats *rule = stats->rules;
         rule < stats->rules + stats->rule_count; rule++) {
        fprintf(out, "  rule %" PRIu64, rule->alignment);
        if (rule->min_size > 0)
            fprintf(out, "@%" PRIu64, rule->min_size);
        fprintf(out, ": raised %" PRIu64 " blocks, adding %s of padding in all\n", rule->raised,
                size_in_units(rule->padding_bytes).text);
    }
}

static void print_memory(FILE *out, const struct aligned_stats *stats)
{
    fprintf(out, "  peak memory %s; huge pages obtained %s",
            size_in_units(stats->peak_resident_bytes).text,
            size_in_units(stats->huge_page_bytes_obtained).text);
    if (settings.huge_from != 0)
        fprintf(out, " (blocks of %s or more: %" PRIu64 ")", size_in_units(settings.huge_from).text,
                stats->on_huge_pages.calls);
    fputc('\n', out);
}

void format_as_text(FILE *out, const struct aligned_stats *stats, const char *program)
{
    fputs("libaligned took effect in ", out);
    for (const char *letter = program; *letter != '\0'; letter++)
        fputc((unsigned char)*letter < ' ' ? '?' : *letter, out);
    fprintf(out, " (pid %d): backend %s%s%s\n", getpid(), stats->backend,
            settings.passthrough ? ", passthrough" : "", settings.exact ? ", exact" : "");
    fprintf(out, "  %" PRIu64 " allocations of %s in all, %" PRIu64 " failed, %" PRIu64 " frees\n",
            stats->total.calls, size_in_units(stats->total.bytes).text, stats->failures,
            stats->frees);
    print_rules(out, stats);
    print_memory(out, stats);
    if (stats->total.calls > 0)
        print_histograms(out, stats);
}
