/* Text as JSON strings. Bytes that are not UTF-8 become U+FFFD. */
#pragma once

#include <stdio.h>

struct json_character {
    char text[8];
};

/* Escapes one character, which must not be the final null, and moves the cursor past it. */
struct json_character json_escape_next(const char **cursor);

/* With its quotes, or null for NULL. Only for the tools: a stream may allocate. */
static inline void json_print_string(FILE *out, const char *text)
{
    if (!text) {
        fputs("null", out);
        return;
    }
    fputc('"', out);
    while (*text != '\0')
        fputs(json_escape_next(&text).text, out);
    fputc('"', out);
}
