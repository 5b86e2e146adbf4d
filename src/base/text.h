/* Text that comes from users and programs. */
#pragma once

#include <stdbool.h>
#include <string.h>

/* Replaces each control character that is not in `allowed` by '?', so that a quoted name cannot
 * break a line or drive the terminal. Returns the text. */
static inline char *text_make_printable(char *text, const char *allowed)
{
    for (char *letter = text; *letter != '\0'; letter++) {
        if ((unsigned char)*letter < ' ' && !strchr(allowed, *letter))
            *letter = '?';
    }
    return text;
}

static inline bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}
