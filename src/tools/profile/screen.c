#include "tools/profile/screen.h"

#include "base/text.h"
#include "base/units.h"
#include "tools/common/draft.h"
#include "tools/profile/places.h"

#include <inttypes.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* Stacks that look alike in this many frames are shown as one. */
enum { FRAMES_SHOWN = 6, FRAMES_LEAST = 3, OTHER_LINES = 6, DEFAULT_LINES = 40 };

struct group {
    char *frames;
    uint64_t values[COLUMNS];
};

/* Whoever called these knows what the memory is for. */
static bool says_little(const struct place *place, const struct frame *frame)
{
    const struct code_file *file = places_file(place->module);
    return frames_is_in_system_header(frame) || frames_is_in_cxx_library(frame) ||
           frames_is_in_rusts_library(frame) ||
           (file && (strstr(file->name, "/libstdc++.so") || strstr(file->name, "/libc++.so")));
}

static void print_frame(FILE *out, const struct snapshot *snapshot, const struct place *place,
                        const struct frame *frame)
{
    char *name = frames_short_name(frame->symbol ? frame->symbol : "??");
    const struct code_file *file = places_file(place->module);
    fprintf(out, "      %.72s", name);
    if (frame->file)
        fprintf(out, " at %s:%d\n", basename(frame->file), frame->line);
    else if (file)
        fprintf(out, " in %s+%#" PRIx64 "\n", basename(file->name),
                place->address - snapshot->table->modules[place->module].base);
    else
        fputs(" in generated code\n", out);
    free(name);
}

static char *frames_of(const struct snapshot *snapshot, const struct row *row, bool shows_all)
{
    struct draft draft;
    draft_begin(&draft);
    size_t lines = 0;
    for (size_t depth = 0; depth < row->depth && lines < FRAMES_SHOWN; depth++) {
        const struct place *place = places_look_up(snapshot, row, depth);
        for (const struct frame *frame = place->frames;
             frame < place->frames + place->frame_count && lines < FRAMES_SHOWN; frame++) {
            if (!shows_all && says_little(place, frame))
                continue;
            print_frame(draft.out, snapshot, place, frame);
            lines = frame->symbol && strcmp(frame->symbol, "main") == 0 ? FRAMES_SHOWN : lines + 1;
        }
    }
    return text_make_printable(draft_end(&draft), "\n");
}

static char *describe(const struct snapshot *snapshot, const struct row *row)
{
    for (int shows_all = 0; shows_all < 2; shows_all++) {
        char *frames = frames_of(snapshot, row, shows_all);
        if (*frames != '\0')
            return frames;
        free(frames);
    }
    return format_text("      (unattributed: the table of call stacks or of files was full)\n");
}

static int by_frames(const void *a, const void *b)
{
    return strcmp(((const struct group *)a)->frames, ((const struct group *)b)->frames);
}

static int by_falling_size(const void *a, const void *b)
{
    uint64_t first = ((const struct group *)a)->values[INUSE_SPACE];
    uint64_t second = ((const struct group *)b)->values[INUSE_SPACE];
    return (first < second) - (first > second);
}

/* Returns how many there are. */
static size_t gather(const struct snapshot *snapshot, struct group *groups)
{
    size_t count = 0;
    for (const struct row *row = snapshot->rows; row < snapshot->rows + snapshot->row_count;
         row++) {
        if (row->values[INUSE_SPACE] == 0)
            continue;
        groups[count].frames = describe(snapshot, row);
        memcpy(groups[count++].values, row->values, sizeof row->values);
    }
    qsort(groups, count, sizeof *groups, by_frames);
    size_t distinct = 0;
    for (size_t i = 0; i < count; i++) {
        if (distinct == 0 || by_frames(&groups[distinct - 1], &groups[i]) != 0) {
            groups[distinct++] = groups[i];
            continue;
        }
        for (size_t column = 0; column < COLUMNS; column++)
            groups[distinct - 1].values[column] += groups[i].values[column];
        free(groups[i].frames);
    }
    qsort(groups, distinct, sizeof *groups, by_falling_size);
    return distinct;
}

/* Returns how many lines it took. */
static size_t print_group(const struct group *group, uint64_t total, size_t most_lines)
{
    const uint64_t *values = group->values;
    printf("%10s %3.0f%%  in %" PRIu64 " block%s", size_in_units(values[INUSE_SPACE]).text,
           100 * (double)values[INUSE_SPACE] / (double)total, values[INUSE_OBJECTS],
           values[INUSE_OBJECTS] == 1 ? "" : "s");
    if (values[PADDING_SPACE] > values[INUSE_SPACE] / 8)
        printf(", and %s of padding", size_in_units(values[PADDING_SPACE]).text);
    putchar('\n');
    size_t lines = 1;
    for (const char *letter = group->frames; *letter != '\0' && lines < most_lines; letter++)
        lines += putchar(*letter) == '\n';
    return lines;
}

void screen_print(const struct snapshot *snapshot)
{
    struct winsize window = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &window);
    size_t lines_left =
        (window.ws_row > 0 ? max_size(window.ws_row, 24) : DEFAULT_LINES) - OTHER_LINES;
    struct group *groups = or_give_up(calloc(snapshot->row_count + 1, sizeof *groups));
    size_t count = gather(snapshot, groups);
    uint64_t total = snapshot->totals[INUSE_SPACE];
    uint64_t rest = total;
    size_t shown = 0;
    for (; shown < count && lines_left > FRAMES_LEAST &&
           (shown == 0 || groups[shown].values[INUSE_SPACE] >= total / 200);
         shown++) {
        lines_left -= print_group(&groups[shown], total, lines_left);
        rest -= groups[shown].values[INUSE_SPACE];
    }
    if (shown < count)
        printf("%10s %3.0f%%  from %zu other call stack%s\n", size_in_units(rest).text,
               100 * (double)rest / (double)total, count - shown, count - shown == 1 ? "" : "s");
    for (size_t i = 0; i < count; i++)
        free(groups[i].frames);
    free(groups);
}
