/* The two forms of the report. */
#pragma once

#include "modes/report/buffer.h"

struct aligned_stats;

void format_as_text(struct buffer *out, const struct aligned_stats *stats, const char *program);
void format_as_json(struct buffer *out, const struct aligned_stats *stats, const char *program);

/* How every JSON report begins. It takes the process id. */
#define JSON_REPORT_HEAD "{\n  \"version\": 1,\n  \"pid\": %d,\n"
