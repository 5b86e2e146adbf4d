#include "base/json.h"

#include <stdint.h>
#include <string.h>

/* The length of the well-formed UTF-8 character that starts here, or 0. mbrtowc would follow the
 * host's locale, and iconv would load modules into it. */
static size_t utf8_length(const unsigned char *text)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    size_t length = (size_t)__builtin_clz(~((unsigned)text[0] << 24));
    if (length < 2 || length > 4)
        return length == 0;
    uint32_t code = text[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3fU);
    }
    return code >= least[length] && code <= 0x10ffff && (code >> 11) != 0x1b ? length : 0;
}

struct json_character json_escape_next(const char **cursor)
{
    const unsigned char *text = (const unsigned char *)*cursor;
    struct json_character escaped = {""};
    size_t length = utf8_length(text);
    if (length == 0 || *text < ' ' || *text == '"' || *text == '\\')
        snprintf(escaped.text, sizeof escaped.text, "\\u%04x", length == 0 ? 0xfffdU : *text);
    else
        memcpy(escaped.text, text, length);
    *cursor += length > 0 ? length : 1;
    return escaped;
}
