#include "tools/common/sums.h"

#include "base/compiler.h"

#include <string.h>

/* The memory changes as it is read, and the program may have damaged it, so all has a bound. */
enum {
    TERMS_MAX = 64,
    CLASSES_MAX = 1024,
    COLUMNS_MAX = CLASSES_MAX,
    ROWS_MAX = 1024,
    RECORD_SIZE_MAX = 64 * 1024,
    RECORDS_MAX = 256 * 1024,
};

struct adding {
    const struct remote *remote;
    uint32_t class_bytes[CLASSES_MAX];
    size_t class_count;
    size_t records_left;
    struct gauge_term term;
    size_t record_size;
    size_t sum;
    char record[RECORD_SIZE_MAX];
};

static size_t field_value(const char *record, const struct gauge_field *field, size_t size_class)
{
    union {
        uint16_t two;
        uint32_t four;
        uint64_t eight;
    } number = {.eight = 0};
    memcpy(&number, record + field->offset + size_class * field->class_stride, field->width);
    if (field->width == sizeof number.two)
        return number.two;
    return field->width == sizeof number.four ? number.four : (size_t)number.eight;
}

static size_t record_value(const struct adding *adding, size_t size_class)
{
    size_t value = 0;
    for (size_t i = 0; i < COUNT_OF(adding->term.fields); i++) {
        const struct gauge_field *field = &adding->term.fields[i];
        value += field_value(adding->record, field, size_class) * (size_t)(ptrdiff_t)field->factor;
    }
    return value;
}

/* The heap never unmaps a record, so even a pointer that has gone stale can be read. */
static bool add_record(struct adding *adding, uintptr_t address, size_t column)
{
    if (adding->records_left-- == 0 ||
        !remote_read(adding->remote, address, adding->record, adding->record_size))
        return false;
    if (adding->term.unit != UNIT_STACK_OF_EACH_CLASS) {
        size_t unit = adding->term.unit == UNIT_BYTES ? 1 : adding->class_bytes[column];
        adding->sum += record_value(adding, 0) * unit;
        return true;
    }
    for (size_t size_class = 0; size_class < adding->class_count; size_class++) {
        size_t stack = record_value(adding, size_class);
        if (stack <= GAUGE_STACK_MAX)
            adding->sum += stack / sizeof(void *) * adding->class_bytes[size_class];
    }
    return true;
}

static bool add_row(struct adding *adding, uintptr_t row)
{
    if (adding->term.walk == WALK_RECORDS)
        return add_record(adding, row, 0);
    uintptr_t records[COLUMNS_MAX];
    bool is_sound =
        remote_read(adding->remote, row, records, adding->term.columns * sizeof *records);
    for (size_t column = 0; is_sound && column < adding->term.columns; column++)
        is_sound = records[column] == 0 || add_record(adding, records[column], column);
    return is_sound;
}

static bool add_list(struct adding *adding)
{
    uintptr_t next = 0;
    bool is_sound = remote_read(adding->remote, (uintptr_t)adding->term.root, &next, sizeof next);
    while (is_sound && next != 0) {
        is_sound = add_record(adding, next, 0);
        memcpy(&next, adding->record + adding->term.link, sizeof next);
    }
    return is_sound;
}

/* How much of each record the term needs, or 0 if it is out of bounds. */
static size_t record_size_for(const struct gauge_term *term, size_t class_count)
{
    if (term->gauge >= GAUGE_COUNT || term->walk > WALK_LIST ||
        term->unit > UNIT_STACK_OF_EACH_CLASS || term->rows > ROWS_MAX ||
        term->columns > COLUMNS_MAX)
        return 0;
    uint64_t last_class = term->unit == UNIT_STACK_OF_EACH_CLASS ? class_count - 1 : 0;
    uint64_t size = term->walk == WALK_LIST ? (uint64_t)term->link + sizeof(void *) : 0;
    for (size_t i = 0; i < COUNT_OF(term->fields); i++) {
        const struct gauge_field *field = &term->fields[i];
        uint64_t end = field->offset + last_class * field->class_stride + field->width;
        if (field->width > sizeof(uint64_t))
            return 0;
        size = end > size ? end : size;
    }
    return size <= RECORD_SIZE_MAX ? (size_t)size : 0;
}

static bool add_term(struct adding *adding, uintptr_t address, size_t sums[GAUGE_COUNT])
{
    const struct gauge_term *term = &adding->term;
    if (!remote_read(adding->remote, address, &adding->term, sizeof *term))
        return false;
    adding->record_size = record_size_for(term, adding->class_count);
    adding->sum = 0;
    if (adding->record_size == 0 || (term->walk == WALK_LIST && !add_list(adding)))
        return false;
    for (size_t row = 0; term->walk != WALK_LIST && row < term->rows; row++) {
        if (!add_row(adding, (uintptr_t)term->root + row * term->row_stride))
            return false;
    }
    sums[term->gauge] += adding->sum;
    return true;
}

bool sums_read(const struct remote *remote, const struct gauge_table *table,
               struct gauge_result *result)
{
    struct gauge_table own;
    if (!remote_read(remote, (uintptr_t)table, &own, sizeof own) || own.class_count == 0 ||
        own.class_count > CLASSES_MAX || own.term_count > TERMS_MAX)
        return false;
    struct adding adding = {
        .remote = remote, .class_count = own.class_count, .records_left = RECORDS_MAX};
    uintptr_t terms[TERMS_MAX];
    bool is_sound =
        remote_read(remote, (uintptr_t)own.class_bytes, adding.class_bytes,
                    own.class_count * sizeof *adding.class_bytes) &&
        remote_read(remote, (uintptr_t)own.terms, terms, own.term_count * sizeof *terms);
    size_t sums[GAUGE_COUNT] = {0};
    for (size_t i = 0; is_sound && i < own.term_count; i++)
        is_sound = add_term(&adding, terms[i], sums);
    *result = gauges_reconcile(sums);
    return is_sound;
}
