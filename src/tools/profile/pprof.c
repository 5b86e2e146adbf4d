/* The messages are built once, just before the program ends, and are never freed. */
#include "tools/profile/pprof.h"

#include "pprof.pb-c.h"
#include "tools/common/draft.h"
#include "tools/profile/places.h"

#include <inttypes.h>
#include <search.h>
#include <string.h>
#include <time.h>
#include <zlib.h>

static Pprof__Profile profile = PPROF__PROFILE__INIT;

/* A new message of that type, in its initial state. */
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define NEW(Type, initial) copy_of(&(Type)initial, sizeof(Type))

static void *copy_of(const void *message, size_t size)
{
    return memcpy(or_give_up(malloc(size)), message, size);
}

/* Adds to a repeated field, whose room doubles whenever its count reaches a power of two. No
 * element is bigger than 64 bits. */
#define APPEND(message, field, element)                                                            \
    do {                                                                                           \
        __auto_type appended = (element);                                                          \
        size_t count = (message)->n_##field++;                                                     \
        if (count == 0 || is_power_of_two(count))                                                  \
            (message)->field =                                                                     \
                or_give_up(reallocarray((message)->field, 2 * count + 1, sizeof(uint64_t)));       \
        (message)->field[count] = appended;                                                        \
    } while (0)

/* ---- Strings and functions, each kept once ---- */

struct numbered {
    const char *text;
    size_t number;
};

static int by_text(const void *a, const void *b)
{
    return strcmp(((const struct numbered *)a)->text, ((const struct numbered *)b)->text);
}

/* The text's entry in the tree. If it is new, it has this number. */
static const struct numbered *entry_for(void **tree, const char *text, size_t number)
{
    struct numbered **found = tfind(&(struct numbered){text, 0}, tree, by_text);
    if (found)
        return *found;
    struct numbered *added = or_give_up(malloc(sizeof *added));
    *added = (struct numbered){format_text("%s", text), number};
    return *(struct numbered **)or_give_up(tsearch(added, tree, by_text));
}

static int64_t string(const char *text)
{
    static void *tree;
    const struct numbered *entry = entry_for(&tree, text ? text : "", profile.n_string_table);
    if (entry->number == profile.n_string_table)
        APPEND(&profile, string_table, (char *)entry->text);
    return (int64_t)entry->number;
}

static uint64_t function_id(const char *symbol, const char *file)
{
    static void *tree;
    char *key = format_text("%s\n%s", symbol, file ? file : "");
    size_t id = entry_for(&tree, key, profile.n_function + 1)->number;
    free(key);
    if (id <= profile.n_function)
        return id;
    char *name = frames_demangle(symbol, NULL);
    Pprof__Function *function = NEW(Pprof__Function, PPROF__FUNCTION__INIT);
    function->id = id;
    /* If these two were equal, pprof would cut all that is in angle brackets out of the name. */
    function->name = string(name);
    function->system_name = string(symbol);
    function->filename = string(file);
    APPEND(&profile, function, function);
    free(name);
    return id;
}

/* ---- Locations ---- */

static Pprof__Location *add_location(void)
{
    Pprof__Location *location = NEW(Pprof__Location, PPROF__LOCATION__INIT);
    APPEND(&profile, location, location);
    location->id = profile.n_location;
    return location;
}

static void add_line(Pprof__Location *location, const char *symbol, const char *file, int number)
{
    Pprof__Line *line = NEW(Pprof__Line, PPROF__LINE__INIT);
    line->function_id = function_id(symbol, file);
    line->line = number;
    APPEND(location, line, line);
}

/* Code without a name is called by its file and offset, which are the same in every run. */
static uint64_t location_id(const struct snapshot *snapshot, const struct place *place)
{
    static void *tree;
    char key[24];
    snprintf(key, sizeof key, "%zu", place->number);
    size_t id = entry_for(&tree, key, profile.n_location + 1)->number;
    if (id <= profile.n_location)
        return id;
    Pprof__Location *location = add_location();
    const struct code_file *file = places_file(place->module);
    location->mapping_id = file ? place->module + 1 : 0;
    location->address = place->address;
    char *nameless =
        file ? format_text("%s+%#" PRIx64, basename(file->name),
                           place->address - snapshot->table->modules[place->module].base)
             : format_text("[generated code]");
    for (const struct frame *frame = place->frames; frame < place->frames + place->frame_count;
         frame++)
        add_line(location, frame->symbol ? frame->symbol : nameless, frame->file, frame->line);
    free(nameless);
    return id;
}

static int64_t build_id_of(Dwfl_Module *module)
{
    const unsigned char *bytes = NULL;
    GElf_Addr address = 0;
    int length = dwfl_module_build_id(module, &bytes, &address);
    struct draft draft;
    draft_begin(&draft);
    for (int i = 0; i < length; i++)
        fprintf(draft.out, "%02x", bytes[i]);
    int64_t index = string(draft_end(&draft));
    free(draft.text);
    return index;
}

/* pprof takes the first for the program. It looks for no binary if told that all is named already.
 */
static void add_mappings(const struct profile_table *table)
{
    for (size_t i = 0; i < table->module_count; i++) {
        Pprof__Mapping *mapping = NEW(Pprof__Mapping, PPROF__MAPPING__INIT);
        mapping->id = i + 1;
        mapping->memory_start = table->modules[i].start;
        mapping->memory_limit = table->modules[i].end;
        mapping->filename =
            string(places_file(i)->name ? places_file(i)->name : table->modules[i].path);
        mapping->build_id = build_id_of(places_file(i)->module);
        mapping->has_functions = mapping->has_filenames = mapping->has_line_numbers =
            mapping->has_inline_frames = true;
        APPEND(&profile, mapping, mapping);
        if (table->modules[i].path[0] == '\0') {
            profile.mapping[i] = profile.mapping[0];
            profile.mapping[0] = mapping;
        }
    }
}

/* ---- Samples ---- */

static Pprof__ValueType *value_type(const char *type, const char *unit)
{
    Pprof__ValueType *message = NEW(Pprof__ValueType, PPROF__VALUE_TYPE__INIT);
    message->type = string(type);
    message->unit = string(unit);
    return message;
}

static void add_label(Pprof__Sample *sample, const char *key, uint64_t bytes)
{
    Pprof__Label *label = NEW(Pprof__Label, PPROF__LABEL__INIT);
    label->key = string(key);
    label->num = (int64_t)bytes;
    label->num_unit = string("bytes");
    APPEND(sample, label, label);
}

static void add_sample(const struct snapshot *snapshot, const struct row *row)
{
    Pprof__Sample *sample = NEW(Pprof__Sample, PPROF__SAMPLE__INIT);
    for (size_t depth = 0; depth < row->depth; depth++) {
        const struct place *place = places_look_up(snapshot, row, depth);
        if (place->frame_count > 0)
            APPEND(sample, location_id, location_id(snapshot, place));
    }
    if (sample->n_location_id == 0) {
        Pprof__Location *location = add_location();
        add_line(location, "[unattributed]", NULL, 0);
        APPEND(sample, location_id, location->id);
    }
    for (size_t column = 0; column < COLUMNS; column++)
        APPEND(sample, value, (int64_t)row->values[column]);
    add_label(sample, "bytes", row->block_size);
    add_label(sample, "alignment", row->alignment);
    APPEND(&profile, sample, sample);
}

static void build(const struct snapshot *snapshot)
{
    static const char *const types[COLUMNS][2] = {{"alloc_objects", "count"},
                                                  {"alloc_space", "bytes"},
                                                  {"inuse_objects", "count"},
                                                  {"inuse_space", "bytes"},
                                                  {"padding_space", "bytes"}};
    /* The first string must be the empty one. */
    string("");
    for (size_t column = 0; column < COLUMNS; column++)
        APPEND(&profile, sample_type, value_type(types[column][0], types[column][1]));
    profile.default_sample_type = string(types[INUSE_SPACE][0]);
    profile.period_type = value_type("space", "bytes");
    profile.period = (int64_t)snapshot->table->interval;
    profile.time_nanos = (int64_t)time(NULL) * 1000000000;
    APPEND(&profile, comment, string("libaligned heap profile, version 1"));
    for (size_t i = 0; i < snapshot->row_count; i++)
        add_sample(snapshot, &snapshot->rows[i]);
    add_mappings(snapshot->table);
}

uint8_t *pprof_encode(const struct snapshot *snapshot, size_t *size)
{
    enum { WINDOW_WITH_GZIP_HEADER = MAX_WBITS + 16 };
    build(snapshot);
    uint8_t *bytes = or_give_up(malloc(pprof__profile__get_packed_size(&profile)));
    z_stream stream = {.next_in = bytes, .avail_in = (uInt)pprof__profile__pack(&profile, bytes)};
    if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, WINDOW_WITH_GZIP_HEADER,
                     MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
        FAIL("out of memory");
    stream.avail_out = (uInt)deflateBound(&stream, stream.avail_in);
    uint8_t *packed = stream.next_out = or_give_up(malloc(stream.avail_out));
    deflate(&stream, Z_FINISH);
    *size = stream.total_out;
    deflateEnd(&stream);
    free(bytes);
    return packed;
}
