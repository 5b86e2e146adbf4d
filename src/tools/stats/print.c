#include "tools/stats/print.h"

#include "base/compiler.h"
#include "base/json.h"
#include "base/text.h"
#include "base/units.h"
#include "config/config.h"

static const struct {
    const char *name;
    const char *meaning;
} states[] = {
    [STATE_DORMANT] = {"dormant", "it was loaded after libc, as by dlopen, so it is not the "
                                  "process's malloc"},
    [STATE_DISPLACED] = {"displaced", "no call has reached it, as another malloc comes first"},
    [STATE_SERVING] = {"serving", NULL},
};

static const struct {
    enum descriptor_flag flag;
    const char *name;
} modes[] = {
    {FLAG_PASSTHROUGH, "passthrough"}, {FLAG_EXACT, "exact"},     {FLAG_DIAGNOSE, "diagnose"},
    {FLAG_REPORT, "report"},           {FLAG_PROFILE, "profile"},
};

static void print_modes(const struct descriptor *descriptor)
{
    const char *separator = "";
    printf("  modes     ");
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        if (descriptor->flags & modes[i].flag) {
            printf("%s%s", separator, modes[i].name);
            separator = ", ";
        }
    }
    if (descriptor->huge_from != 0) {
        printf("%shuge pages from %s", separator, size_in_units(descriptor->huge_from).text);
        separator = ", ";
    }
    if (descriptor->flags & FLAG_HAS_KEEP) {
        printf("%skeep %s", separator,
               descriptor->keep == SIZE_MAX ? "all" : size_in_units(descriptor->keep).text);
        separator = ", ";
    }
    puts(*separator == '\0' ? "none" : "");
}

static void print_limits(const struct snapshot *snapshot)
{
    uint32_t flags = snapshot->descriptor.flags;
    if (flags & FLAG_PASSTHROUGH)
        printf("Under passthrough %s serves every call, so live and kept leave out all blocks.\n",
               snapshot->backend);
    else if (flags & FLAG_BACKEND_SERVES)
        printf("Live and kept leave out plain calls that match no rule, which %s serves.\n",
               snapshot->backend);
    if (flags & FLAG_BEHIND_ANOTHER)
        puts("Another malloc comes first, so libaligned gets only the calls that it passes on.");
}

void snapshot_print_text(struct remote *remote, struct snapshot *snapshot)
{
    uint32_t state = snapshot->descriptor.state;
    bool serves = state == STATE_SERVING;
    text_make_printable(snapshot->backend, "");
    if ((snapshot->descriptor.flags & (FLAG_BACKEND_SERVES | FLAG_PASSTHROUGH)) ==
        FLAG_BACKEND_SERVES)
        printf("%s " STILL_SERVES "\n", snapshot->backend);
    printf("libaligned is %s in %s (pid %d)\n", serves ? "in force" : "loaded but not in force",
           text_make_printable(remote->name, ""), remote->pid);
    if (!serves)
        printf("  %-9s %s\n", states[state].name, states[state].meaning);
    printf("  library   %s, release %s", text_make_printable(snapshot->library, ""),
           text_make_printable(snapshot->release, ""));
    if (snapshot->copies > 1)
        printf(", one of %zu copies", snapshot->copies);
    putchar('\n');
    if (serves) {
        printf("  backend   %s\n", snapshot->backend);
        printf("  rules     %s\n",
               *snapshot->rules != '\0' ? text_make_printable(snapshot->rules, "") : "none");
        print_modes(&snapshot->descriptor);
    }
    if (serves || snapshot->held > 0) {
        printf("  live      %s in the heap's blocks\n", size_in_units(snapshot->live).text);
        printf("  kept      %s freed, for reuse\n", size_in_units(snapshot->kept).text);
    }
    printf("  resident  %s in the whole process\n", size_in_units(remote->resident).text);
    if (serves)
        print_limits(snapshot);
    children_print(stdout, snapshot->children);
}

static void print_unless_empty(struct json *json, const char *key, const char *text)
{
    json_text(json, key, *text != '\0' ? text : NULL);
}

/* Keys may be added within a version of the format, but none is removed or changes its meaning. */
void snapshot_print_json(const struct remote *remote, const struct snapshot *snapshot)
{
    const struct descriptor *descriptor = &snapshot->descriptor;
    struct json *json = &(struct json){.write = json_write_to_stream, .sink = stdout};
    json_open(json, NULL, '{');
    json_number(json, "version", 1);
    json_number(json, "pid", (uint64_t)remote->pid);
    print_unless_empty(json, "name", remote->name);
    json_truth(json, "in_force", descriptor->state == STATE_SERVING);
    json_text(json, "state", states[descriptor->state].name);
    json_truth(json, "behind_another_malloc", descriptor->flags & FLAG_BEHIND_ANOTHER);
    print_unless_empty(json, "library", snapshot->library);
    print_unless_empty(json, "release", snapshot->release);
    json_number(json, "copies", snapshot->copies);
    print_unless_empty(json, "backend", snapshot->backend);
    json_truth(json, "backend_serves_plain_calls", descriptor->flags & FLAG_BACKEND_SERVES);
    print_unless_empty(json, "rules", snapshot->rules);
    for (size_t i = 0; i < COUNT_OF(modes); i++)
        json_truth(json, modes[i].name, descriptor->flags & modes[i].flag);
    json_number(json, "huge_pages_min_size", descriptor->huge_from);
    if ((descriptor->flags & FLAG_HAS_KEEP) && descriptor->keep != SIZE_MAX)
        json_number(json, "keep", descriptor->keep);
    else
        json_text(json, "keep", descriptor->flags & FLAG_HAS_KEEP ? "all" : NULL);
    json_number(json, "live_bytes", snapshot->live);
    json_number(json, "kept_bytes", snapshot->kept);
    json_number(json, "held_bytes", snapshot->held);
    json_number(json, "resident_bytes", remote->resident);
    json_open(json, "children", '[');
    for (size_t i = 0; i < snapshot->children->count; i++) {
        const struct child *child = &snapshot->children->child[i];
        json_open(json, NULL, '{');
        json_number(json, "pid", (uint64_t)child->pid);
        json_text(json, "name", child->name);
        json_number(json, "live_bytes", child->live);
        json_truth(json, "backend_serves_plain_calls", child->backend_serves);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_close(json, '}');
}
