#pragma once

/* Fails unless the report's file can be written, and makes its name absolute for all children. */
void report_file_prepare(const char *pattern);
