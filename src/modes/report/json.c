/* Keys may be added within a version of the format, but none is removed or changes its meaning. */
#define ALIGNED_NO_MACROS
#include "base/json.h"
#include "aligned_malloc.h"
#include "base/compiler.h"
#include "config/config.h"
#include "modes/report/format.h"

#include <inttypes.h>
#include <unistd.h>

static void print_string(struct buffer *out, const char *text)
{
    buffer_print(out, "\"");
    while (*text != '\0')
        buffer_print(out, "%s", json_escape_next(&text).text);
    buffer_print(out, "\"");
}

static void print_tally(struct buffer *out, struct aligned_tally tally)
{
    buffer_print(out, "\"calls\": %" PRIu64 ", \"bytes\": %" PRIu64, tally.calls, tally.bytes);
}

static void print_histogram(struct buffer *out, const char *key, const char *bound_key,
                            const struct aligned_tally *by_log, size_t count)
{
    const char *separator = "";
    buffer_print(out, "  \"%s\": [", key);
    for (size_t log = 0; log < count; log++) {
        if (by_log[log].calls == 0)
            continue;
        buffer_print(out, "%s\n    {\"%s\": %" PRIu64 ", ", separator, bound_key,
                     UINT64_C(1) << log);
        print_tally(out, by_log[log]);
        buffer_print(out, "}");
        separator = ",";
    }
    buffer_print(out, "\n  ],\n");
}

static void print_entry_points(struct buffer *out, const struct aligned_stats *stats)
{
    buffer_print(out, "  \"entry_points\": {");
    for (size_t i = 0; i < stats->entry_point_count; i++) {
        buffer_print(out, "%s\n    \"%s\": {", i > 0 ? "," : "", stats->entry_point_names[i]);
        print_tally(out, stats->by_entry_point[i]);
        buffer_print(out, "}");
    }
    buffer_print(out, "\n  },\n");
}

/* Only the parts that the rule has. */
static void print_scope(struct buffer *out, const struct aligned_rule_scope *scope)
{
    if (scope->offset != 0)
        buffer_print(out, ", \"offset\": %" PRIu64, scope->offset);
    if (scope->max_size != UINT64_MAX)
        buffer_print(out, ", \"max_size\": %" PRIu64, scope->max_size);
    if (scope->library[0] != '\0') {
        buffer_print(out, ", \"library\": ");
        print_string(out, scope->library);
        buffer_print(out, ", \"library_calls\": %" PRIu64, scope->library_calls);
    }
}

static void print_rules(struct buffer *out, const struct aligned_stats *stats)
{
    buffer_print(out, "  \"rules\": [");
    for (size_t i = 0; i < stats->rule_count; i++) {
        const struct aligned_rule_stats *rule = &stats->rules[i];
        buffer_print(out,
                     "%s\n    {\"alignment\": %" PRIu64 ", \"min_size\": %" PRIu64
                     ", \"raised\": %" PRIu64 ", \"padding_bytes\": %" PRIu64,
                     i > 0 ? "," : "", rule->alignment, rule->min_size, rule->raised,
                     rule->padding_bytes);
        print_scope(out, &stats->rule_scopes[i]);
        buffer_print(out, "}");
    }
    buffer_print(out, "\n  ],\n");
}

void format_as_json(struct buffer *out, const struct aligned_stats *stats, const char *program)
{
    buffer_print(out, JSON_REPORT_HEAD "  \"program\": ", getpid());
    print_string(out, program);
    buffer_print(out, ",\n  \"backend\": ");
    print_string(out, stats->backend);
    buffer_print(out, ",\n  \"libc_redirected\": %s",
                 settings.libc_is_redirected ? "true" : "false");
    buffer_print(out, ",\n  \"passthrough\": %s,\n  \"exact\": %s,\n  ",
                 settings.passthrough ? "true" : "false", settings.exact ? "true" : "false");
    print_tally(out, stats->total);
    buffer_print(out, ",\n  \"failures\": %" PRIu64 ",\n  \"frees\": %" PRIu64 ",\n",
                 stats->failures, stats->frees);
    buffer_print(out, "  \"served\": {\"heap\": {");
    print_tally(out, stats->from_heap);
    buffer_print(out, "}, \"backend\": {");
    print_tally(out, stats->from_backend);
    buffer_print(out, "}},\n");
    print_rules(out, stats);
    print_entry_points(out, stats);
    print_histogram(out, "alignments", "alignment", stats->by_alignment,
                    COUNT_OF(stats->by_alignment));
    print_histogram(out, "sizes", "up_to", stats->by_size, COUNT_OF(stats->by_size));
    buffer_print(out, "  \"huge_pages\": {\"min_size\": %zu, ", settings.huge_from);
    print_tally(out, stats->on_huge_pages);
    buffer_print(out,
                 ", \"obtained_bytes\": %" PRIu64 "},\n  \"peak_resident_bytes\": %" PRIu64 "\n}\n",
                 stats->huge_page_bytes_obtained, stats->peak_resident_bytes);
}
