/* The two forms of the report. */
#pragma once

#include "report/page.h"

struct aligned_stats;

void format_as_text(struct page *out, const struct aligned_stats *stats, const char *program);
void format_as_json(struct page *out, const struct aligned_stats *stats, const char *program);

/* How every JSON report begins. It takes the process id. */
#define JSON_REPORT_HEAD "{\n  \"version\": 1,\n  \"pid\": %d,\n"
