#include "stats_print.h"

#include "base/compiler.h"
#include "base/json.h"
#include "base/text.h"
#include "base/units.h"

#include <inttypes.h>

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
    {FLAG_PASSTHROUGH, "passthrough"},
    {FLAG_EXACT, "exact"},
    {FLAG_DIAGNOSE, "diagnose"},
    {FLAG_REPORT, "report"},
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
        printf("  backend   %s\n", text_make_printable(snapshot->backend, ""));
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
}

static void print_text_member(const char *key, const char *text)
{
    printf("  \"%s\": ", key);
    json_print_string(stdout, *text != '\0' ? text : NULL);
    puts(",");
}

static void print_truth_member(const char *key, bool truth)
{
    printf("  \"%s\": %s,\n", key, truth ? "true" : "false");
}

/* Keys may be added within a version of the format, but none is removed or changes its meaning. */
void snapshot_print_json(const struct remote *remote, const struct snapshot *snapshot)
{
    const struct descriptor *descriptor = &snapshot->descriptor;
    printf("{\n  \"version\": 1,\n  \"pid\": %d,\n", remote->pid);
    print_text_member("name", remote->name);
    print_truth_member("in_force", descriptor->state == STATE_SERVING);
    print_text_member("state", states[descriptor->state].name);
    print_truth_member("behind_another_malloc", descriptor->flags & FLAG_BEHIND_ANOTHER);
    print_text_member("library", snapshot->library);
    print_text_member("release", snapshot->release);
    printf("  \"copies\": %zu,\n", snapshot->copies);
    print_text_member("backend", snapshot->backend);
    print_truth_member("backend_serves_plain_calls", descriptor->flags & FLAG_BACKEND_SERVES);
    print_text_member("rules", snapshot->rules);
    for (size_t i = 0; i < COUNT_OF(modes); i++)
        print_truth_member(modes[i].name, descriptor->flags & modes[i].flag);
    printf("  \"huge_pages_min_size\": %zu,\n", descriptor->huge_from);
    if (!(descriptor->flags & FLAG_HAS_KEEP))
        print_text_member("keep", "");
    else if (descriptor->keep == SIZE_MAX)
        print_text_member("keep", "all");
    else
        printf("  \"keep\": %zu,\n", descriptor->keep);
    printf("  \"live_bytes\": %zu,\n  \"kept_bytes\": %zu,\n  \"held_bytes\": %zu,\n",
           snapshot->live, snapshot->kept, snapshot->held);
    printf("  \"resident_bytes\": %" PRIu64 "\n}\n", remote->resident);
}
