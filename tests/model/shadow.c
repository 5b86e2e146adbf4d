#include "model/shadow.h"

#include "base/compiler.h"

#include <errno.h>
#include <malloc.h>

/* A block is stamped in full up to HEAD. Beyond, in windows ever further apart, and at its end. */
enum { HEAD = 2048, WINDOW = 64, NOISE_PERIOD = 4093 };

static char noise[NOISE_PERIOD + HEAD];

static struct model_rule {
    size_t align;
    size_t offset;
    size_t size;
    size_t max_size;
    bool is_for_others;
} rules[16];
static size_t rule_count;
static bool is_exact;

/* Not the library's parser, so that a mistake there shows. Returns the next rule's text. */
static const char *read_rule(const char *text, struct model_rule *rule)
{
    char *rest = NULL;
    rule->align = strtoul(text, &rest, 10);
    rule->offset = *rest == '+' ? strtoul(rest + 1, &rest, 10) : 0;
    REQUIRE(*rest == '@');
    rule->size = strtoul(rest + 1, &rest, 10);
    rule->max_size = *rest == '-' ? strtoul(rest + 1, &rest, 10) : SIZE_MAX;
    size_t length = strcspn(rest, ",");
    rule->is_for_others =
        *rest == ':' && strncmp(program_invocation_short_name, rest + 1, length - 1) != 0;
    return rest + length + (rest[length] == ',');
}

void shadow_expect_settings(const char *text, bool exact)
{
    uint64_t random = 1;
    for (size_t i = 0; i < sizeof noise; i++)
        noise[i] = (char)(1 + random_below(&random, 255));
    is_exact = exact;
    for (rule_count = 0; text && *text != '\0'; rule_count++) {
        REQUIRE(rule_count < COUNT_OF(rules));
        text = read_rule(text, &rules[rule_count]);
    }
}

static struct model_rule owed(const struct shadow *shadow)
{
    struct model_rule strongest = {.align = max_size(shadow->align, 16)};
    for (const struct model_rule *rule = rules; rule < rules + rule_count; rule++) {
        if (shadow->size >= rule->size && shadow->size <= rule->max_size && !rule->is_for_others &&
            (rule->offset == 0 || shadow->align == 0) && rule->align > strongest.align)
            strongest = *rule;
    }
    return strongest;
}

static size_t window_length(const struct shadow *shadow, size_t offset)
{
    return min_size(offset == 0 ? HEAD : WINDOW, shadow->usable - offset);
}

static size_t next_window(const struct shadow *shadow, size_t offset)
{
    size_t end = offset + window_length(shadow, offset);
    size_t last = max_size(end, shadow->usable - min_size(WINDOW, shadow->usable));
    return 2 * end + WINDOW <= last ? 2 * end : last;
}

static const char *stamp_at(const struct shadow *shadow, size_t offset)
{
    return noise + (shadow->stamp + offset) % NOISE_PERIOD;
}

void shadow_adopt(struct shadow *shadow)
{
    struct model_rule rule = owed(shadow);
    REQUIRE(is_aligned(shadow->block + rule.offset, rule.align));
    REQUIRE(!is_exact || !is_aligned(shadow->block + rule.offset, 2 * rule.align));
    shadow->usable = malloc_usable_size(shadow->block);
    REQUIRE(shadow->usable >= shadow->size);
    for (size_t at = 0; at < shadow->usable; at = next_window(shadow, at))
        memcpy(shadow->block + at, stamp_at(shadow, at), window_length(shadow, at));
}

bool shadow_contents_hold(const struct shadow *shadow, const char *block, size_t length)
{
    for (size_t at = 0; at < length; at = next_window(shadow, at)) {
        size_t compared = min_size(window_length(shadow, at), length - at);
        if (memcmp(block + at, stamp_at(shadow, at), compared) != 0)
            return false;
    }
    return true;
}

bool shadow_is_zeroed(const struct shadow *shadow)
{
    size_t end = min_size(shadow->size, MIB);
    return is_all_zero(shadow->block, end) && is_all_zero(shadow->block + shadow->size - end, end);
}

static int by_address(const void *first, const void *second)
{
    uintptr_t a = (uintptr_t)((const struct shadow *)first)->block;
    uintptr_t b = (uintptr_t)((const struct shadow *)second)->block;
    return (a > b) - (a < b);
}

bool shadows_are_disjoint(struct shadow *shadows, size_t count)
{
    qsort(shadows, count, sizeof *shadows, by_address);
    for (size_t i = 1; i < count; i++) {
        const struct shadow *below = &shadows[i - 1];
        if (below->block &&
            (uintptr_t)shadows[i].block - (uintptr_t)below->block < max_size(below->usable, 1))
            return false;
    }
    return true;
}
