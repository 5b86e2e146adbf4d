/* released SCENARIO: what a program that was built for release 0.1.0 relies on. */
#define ALIGNED_NO_MACROS
#include "aligned_malloc.h"
#include "base/compiler.h"
#include "exports/0.1.0/stats.h"
#include "host.h"

#include <dlfcn.h>

struct place {
    size_t offset;
    size_t size;
};

#define PLACE(type, member)                                                                        \
    {                                                                                              \
        offsetof(struct type, member), sizeof(((struct type *)NULL)->member)                       \
    }
#define MEMBER(type, member)                                                                       \
#type "." #member, PLACE(aligned_##type, member), PLACE(released_##type, member)

static const struct {
    const char *name;
    struct place now;
    struct place released;
} members[] = {
    {MEMBER(tally, calls)},
    {MEMBER(tally, bytes)},
    {MEMBER(rule_stats, alignment)},
    {MEMBER(rule_stats, min_size)},
    {MEMBER(rule_stats, raised)},
    {MEMBER(rule_stats, padding_bytes)},
    {MEMBER(stats, size)},
    {MEMBER(stats, backend)},
    {MEMBER(stats, total)},
    {MEMBER(stats, failures)},
    {MEMBER(stats, frees)},
    {MEMBER(stats, peak_resident_bytes)},
    {MEMBER(stats, on_huge_pages)},
    {MEMBER(stats, huge_page_bytes_obtained)},
    {MEMBER(stats, by_alignment)},
    {MEMBER(stats, by_size)},
    {MEMBER(stats, entry_point_count)},
    {MEMBER(stats, entry_point_names)},
    {MEMBER(stats, by_entry_point)},
    {MEMBER(stats, rule_count)},
    {MEMBER(stats, rules)},
};

/* Only aligned_stats may grow. The others are inside it, so their sizes are pinned with it. */
static void layout(void)
{
    size_t changed = 0;
    for (size_t i = 0; i < COUNT_OF(members); i++) {
        struct place now = members[i].now;
        struct place released = members[i].released;
        if (now.offset == released.offset && now.size == released.size)
            continue;
        printf("aligned_%s has %zu bytes at %zu, not %zu at %zu\n", members[i].name, now.size,
               now.offset, released.size, released.offset);
        changed++;
    }
    fflush(stdout);
    REQUIRE(changed == 0);
}

/* Reads the library's counters through the released structure, as an old binary does. */
static void print_entry_points(void)
{
    int (*get_stats)(struct released_stats *, size_t) = NULL;
    *(void **)&get_stats = dlsym(RTLD_DEFAULT, "aligned_get_stats");
    static struct {
        struct released_stats stats;
        char after[64];
    } old;
    pattern_write(old.after, sizeof old.after, 1);
    REQUIRE(get_stats && get_stats(&old.stats, sizeof old.stats) == 0);
    REQUIRE(old.stats.size == sizeof old.stats && pattern_holds(old.after, sizeof old.after, 1));
    REQUIRE(old.stats.entry_point_count <= COUNT_OF(old.stats.entry_point_names));
    for (size_t i = 0; i < old.stats.entry_point_count; i++)
        puts(old.stats.entry_point_names[i]);
}

/* Prints how many of 100 blocks have more alignment than they asked for. */
static void count_lucky_blocks(void)
{
    size_t lucky = 0;
    for (size_t i = 0; i < 100; i++)
        lucky += is_aligned(require_aligned(aligned_alloc(64, 64), 64), 128);
    printf("%zu\n", lucky);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"layout", layout},
        {"entry-points", print_entry_points},
        {"lucky-blocks", count_lucky_blocks},
        {NULL, NULL},
    };
    REQUIRE(probe_is_injected());
    return run_scenario(scenarios, argc, argv);
}
