#include "tools/trace/advice/cure.h"

#include "base/text.h"
#include "config/config.h"
#include "config/parse.h"
#include "tools/common/draft.h"

#include <stdlib.h>
#include <string.h>

/* ---- Comparing rules ---- */

static bool overlap(const struct rule *a, const struct rule *b)
{
    return a->size <= b->max_size && b->size <= a->max_size &&
           (starts_with(a->library, b->library) || starts_with(b->library, a->library));
}

static bool covers(const struct rule *wide, const struct rule *narrow)
{
    return wide->size <= narrow->size && wide->max_size >= narrow->max_size &&
           starts_with(narrow->library, wide->library);
}

/* A rule with an offset leaves aligned calls alone. */
static bool does_the_work_of(const struct rule *strong, const struct rule *weak,
                             bool for_aligned_calls)
{
    return covers(strong, weak) && strong->align >= weak->align && cures_agree(strong, weak) &&
           (strong->offset == 0 || !for_aligned_calls);
}

/* ---- The rule for each finding ---- */

static struct rules users_rules(void)
{
    struct rules rules = {0};
    const char *text = getenv(config_variable(SETTING_MIN_ALIGN));
    if (text)
        parse_rules(text, &rules);
    return rules;
}

static struct rule plain_rule_for(const struct finding *finding, bool by_library)
{
    struct rule rule = finding->cure;
    if (!by_library)
        memset(rule.library, 0, sizeof rule.library);
    return rule;
}

static bool clash(const struct finding *a, const struct finding *b, bool by_library)
{
    struct rule first = plain_rule_for(a, by_library);
    struct rule second = plain_rule_for(b, by_library);
    return first.align != 0 && second.align != 0 && overlap(&first, &second) &&
           !cures_agree(&first, &second);
}

const struct finding *cure_rival_of(const struct finding *finding, bool by_library)
{
    const struct finding *other = findings;
    while (other &&
           !(clash(finding, other, by_library) && finding->smallest_block <= other->biggest_block &&
             other->smallest_block <= finding->biggest_block))
        other = other->next;
    return other;
}

/* Sizes change between runs, so a rule names them only if nothing else tells two bugs apart. Then
 * it takes all the room up to its neighbour's. */
static struct rule rule_for(const struct finding *finding, bool by_library)
{
    struct rule rule = plain_rule_for(finding, by_library);
    for (const struct finding *other = findings; other; other = other->next) {
        if (!clash(finding, other, by_library))
            continue;
        if (other->biggest_block < finding->smallest_block)
            rule.size =
                max_size(rule.size, (other->biggest_block + finding->smallest_block) / 2 + 1);
        else
            rule.max_size =
                min_size(rule.max_size, (finding->biggest_block + other->smallest_block) / 2);
    }
    return rule;
}

/* A rule of the user's that names a library is probably an earlier cure, whose bugs no longer show.
 * One of ours that would undo it is therefore limited to the sizes that were seen. */
static struct rule sparing_earlier_cures(struct rule rule, const struct finding *finding)
{
    struct rules theirs = users_rules();
    for (const struct rule *other = theirs.rule; other < theirs.rule + theirs.count; other++) {
        if (*other->library != '\0' && overlap(&rule, other) && !cures_agree(&rule, other)) {
            rule.size = finding->smallest_block;
            rule.max_size = finding->biggest_block;
        }
    }
    return rule;
}

/* ---- Putting them together ---- */

static void append(struct cure *cure, struct rule rule)
{
    if (cure->rules.count == RULES_MAX)
        cure->has_too_many_rules = true;
    else
        cure->rules.rule[cure->rules.count++] = rule;
}

static void add(struct cure *cure, struct rule rule, bool for_aligned_calls)
{
    struct rules earlier = cure->rules;
    for (size_t i = 0; i < earlier.count; i++) {
        if (does_the_work_of(&earlier.rule[i], &rule, for_aligned_calls))
            return;
    }
    cure->rules.count = 0;
    for (size_t i = 0; i < earlier.count; i++) {
        if (!does_the_work_of(&rule, &earlier.rule[i], earlier.rule[i].offset == 0))
            append(cure, earlier.rule[i]);
    }
    append(cure, rule);
}

/* A rule of the user's stays unless ours replace it. Where it would win over one of ours and undo
 * it, ours is raised above it. */
static void add_users_rule(struct cure *cure, size_t our_count, const struct rule *theirs)
{
    for (const struct rule *ours = cure->rules.rule; ours < cure->rules.rule + our_count; ours++) {
        if (covers(ours, theirs) && ours->align >= theirs->align)
            return;
    }
    for (struct rule *ours = cure->rules.rule; ours < cure->rules.rule + our_count; ours++) {
        if (overlap(ours, theirs) && theirs->align >= ours->align && !cures_agree(ours, theirs))
            ours->align = 2 * theirs->align;
    }
    append(cure, *theirs);
}

static void add_users_rules(struct cure *cure)
{
    struct rules theirs = users_rules();
    size_t our_count = cure->rules.count;
    for (size_t i = 0; i < theirs.count; i++)
        add_users_rule(cure, our_count, &theirs.rule[i]);
    cure->added = cure->rules;
    cure->added.count = our_count;
}

static void add_finding(struct cure *cure, const struct finding *finding, struct rule rule)
{
    add(cure, sparing_earlier_cures(rule, finding), finding->has_aligned_calls);
    cure->cured++;
    cure->needs_python_malloc |= finding->origin.kind == ORIGIN_PYTHON_POOL;
}

struct cure cure_findings(bool by_library)
{
    struct cure cure = {0};
    for (const struct finding *finding = findings; finding; finding = finding->next) {
        if (finding->cure.align != 0 && !cure_rival_of(finding, by_library))
            add_finding(&cure, finding, rule_for(finding, by_library));
    }
    add_users_rules(&cure);
    return cure;
}

struct cure cure_one(const struct finding *finding)
{
    struct cure cure = {0};
    add_finding(&cure, finding, plain_rule_for(finding, false));
    add_users_rules(&cure);
    return cure;
}

/* ---- Writing them ---- */

static void print_size(FILE *out, const char *before, size_t size)
{
    if (size >= MIB && size % MIB == 0)
        fprintf(out, "%s%zuM", before, size / MIB);
    else if (size >= KIB && size % KIB == 0)
        fprintf(out, "%s%zuK", before, size / KIB);
    else
        fprintf(out, "%s%zu", before, size);
}

char *cure_rules_text(const struct rule *rules, size_t count)
{
    struct draft draft;
    draft_begin(&draft);
    for (const struct rule *rule = rules; rule < rules + count; rule++) {
        print_size(draft.out, rule > rules ? "," : "", rule->align);
        if (rule->offset != 0)
            print_size(draft.out, "+", rule->offset);
        if (rule->size != 0 || rule->max_size != SIZE_MAX)
            print_size(draft.out, "@", rule->size);
        if (rule->max_size != SIZE_MAX)
            print_size(draft.out, "-", rule->max_size);
        if (*rule->library != '\0')
            fprintf(draft.out, ":%s", rule->library);
    }
    return draft_end(&draft);
}
