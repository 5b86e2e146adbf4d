#include "config/parse.h"

#include "base/compiler.h"

#include <string.h>

#define TEXT_MAX 1024
#define QUOTE(number) #number
#define QUOTED(macro) QUOTE(macro)

#define TOO_LONG "longer than the limit of " QUOTED(TEXT_MAX) " characters"

#define HUGE_FROM_DEFAULT (4 * MIB)
/* Each block on huge pages takes a multiple of this. */
#define HUGE_FROM_MIN (64 * KIB)

static bool is_too_long(const char *text)
{
    return strnlen(text, TEXT_MAX + 1) > TEXT_MAX;
}

/* <ctype.h> follows the host's locale, and is not ready this early on every libc. */
static int lower(char letter)
{
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

static const char *skip_spaces(const char *text)
{
    return text + strspn(text, " \t\r\n");
}

static bool is_word(const char *text, const char *word)
{
    for (text = skip_spaces(text); *word != '\0'; text++, word++) {
        if (lower(*text) != *word)
            return false;
    }
    return *skip_spaces(text) == '\0';
}

static unsigned digit_value(char letter)
{
    static const char digits[] = "0123456789abcdef";
    return (unsigned)(strchrnul(digits, lower(letter)) - digits);
}

static const char *scan_number(const char **cursor, size_t *number)
{
    const char *text = *cursor;
    unsigned base = 10;
    if (text[0] == '0' && lower(text[1]) == 'x') {
        base = 16;
        text += 2;
    }
    if (*text == '-')
        return "a number cannot be negative";
    if (digit_value(*text) >= base)
        return "a number is missing";
    for (*number = 0; digit_value(*text) < base; text++) {
        if (__builtin_mul_overflow(*number, base, number) ||
            __builtin_add_overflow(*number, digit_value(*text), number))
            return "the number is too large";
    }
    *cursor = text;
    return *text == '.' ? "fractions are not accepted; use a smaller unit" : NULL;
}

/* Reads a number with an optional unit, and the spaces around both. */
static const char *scan_size(const char **cursor, size_t *size)
{
    static const char units[] = "kmgt";
    const char *text = skip_spaces(*cursor);
    const char *cause = scan_number(&text, size);
    if (cause)
        return cause;

    text = skip_spaces(text);
    const char *unit = strchrnul(units, lower(*text));
    if (*unit != '\0') {
        if (__builtin_mul_overflow(*size, UINT64_C(1024) << (10 * (unit - units)), size))
            return "the number is too large";
        text += lower(text[1]) == 'i' ? 2 : 1;
    }
    if (lower(*text) == 'b')
        text++;
    if (lower(*text) >= 'a' && lower(*text) <= 'z')
        return "unknown unit; use K, M, G or T";
    *cursor = skip_spaces(text);
    return NULL;
}

static const char *scan_rule(const char **cursor, struct rule *rule)
{
    const char *cause = scan_size(cursor, &rule->align);
    if (cause)
        return cause;
    if (!is_power_of_two(rule->align))
        return "the alignment is not a power of two";
    if (rule->align > GIB)
        return "the alignment is above the limit of 1G";
    rule->size = 0;
    if (**cursor != '@')
        return NULL;
    *cursor = skip_spaces(*cursor + 1);
    if (**cursor == '\0' || **cursor == ',')
        return "a size is missing after '@'";
    return scan_size(cursor, &rule->size);
}

const char *parse_rules(const char *text, struct rules *rules)
{
    if (is_too_long(text))
        return TOO_LONG;
    struct rules parsed = {0};
    do {
        if (parsed.count == RULES_MAX)
            return "more than the limit of " QUOTED(RULES_MAX) " rules";
        const char *cause = scan_rule(&text, &parsed.rule[parsed.count++]);
        if (cause)
            return cause;
    } while (*text++ == ',');
    if (text[-1] != '\0')
        return "expected ALIGN[@SIZE], with commas between rules";
    *rules = parsed;
    return NULL;
}

const char *parse_switch(const char *text, bool *on)
{
    static const char *const off_then_on[] = {"0", "1", "no", "yes", "off", "on", "false", "true"};
    for (size_t i = 0; i < COUNT_OF(off_then_on); i++) {
        if (is_word(text, off_then_on[i])) {
            *on = i % 2 == 1;
            return NULL;
        }
    }
    return "expected 1 or 0 (or yes, no, on, off, true, false)";
}

bool parse_is_backend_file(const char *text)
{
    return strchr(text, '/') || strstr(text, ".so");
}

const char *parse_backend(const char *text, const char **name)
{
    static const char *const names[] = {"auto", "libc", "jemalloc", "next"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (is_word(text, names[i])) {
            *name = names[i];
            return NULL;
        }
    }
    if (parse_is_backend_file(text))
        return "the variable cannot load a file; use aligned-run --backend FILE, or put the file "
               "after libaligned in LD_PRELOAD and set the variable to next";
    return "unknown backend; give --backend a library's file, or use auto, next, libc or jemalloc";
}

const char *parse_size(const char *text, size_t *size)
{
    size_t parsed = 0;
    const char *cause = is_too_long(text) ? TOO_LONG : scan_size(&text, &parsed);
    if (cause)
        return cause;
    if (*text != '\0')
        return "expected one size, such as 4M";
    *size = parsed;
    return NULL;
}

const char *parse_keep(const char *text, size_t *size)
{
    if (is_word(text, "all") || is_word(text, "none")) {
        *size = is_word(text, "all") ? SIZE_MAX : 0;
        return NULL;
    }
    int first = lower(*skip_spaces(text));
    return first >= 'a' && first <= 'z' ? "expected a size such as 64M, 0, or all"
                                        : parse_size(text, size);
}

const char *parse_huge_pages(const char *text, size_t *from)
{
    bool on = false;
    if (!parse_switch(text, &on)) {
        *from = on ? HUGE_FROM_DEFAULT : 0;
        return NULL;
    }
    size_t size = 0;
    const char *cause = parse_size(text, &size);
    if (cause)
        return cause;
    if (size < HUGE_FROM_MIN)
        return "the size is below the limit of 64K";
    *from = size;
    return NULL;
}

const char *parse_report(const char *text, bool *on, const char **file)
{
    if (*text == '\0')
        return "the file name is empty";
    *on = true;
    *file = parse_switch(text, on) ? text : NULL;
    return NULL;
}
