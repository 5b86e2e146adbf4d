/* The policy alone, with no kernel, against the figures of the contract. */
#include "heap/policy.h"
#include "support/suite.h"

enum { HISTORIES = 100000 };

static size_t any_amount(uint64_t *random)
{
    return random_below(random, (size_t)1 << random_below(random, sizeof(size_t) > 4 ? 40 : 30));
}

/* With as much in the caches as some threads can have been granted. */
static struct history any_history(uint64_t *random)
{
    struct history history = {
        .live = any_amount(random), .needed_again = any_amount(random), .ceiling = SIZE_MAX};
    history.peak = history.live + any_amount(random);
    for (size_t threads = random_below(random, 20); threads > 0; threads--)
        history.cached += policy_grant_max(&history, 0);
    return history;
}

START_TEST(the_bounds_are_within_the_contract)
{
    uint64_t random = 1;
    for (size_t i = 0; i < HISTORIES; i++) {
        struct history history = any_history(&random);
        size_t at_rest = history.needed_again == 0 ? 8 * MIB : max_size(64 * MIB, history.live / 2);
        EXPECT(policy_kept_max(&history) <= at_rest);
        EXPECT(policy_slack_max(&history) + UNCHECKED_GROWTH_MAX <= history.peak / 10 + 16 * MIB);
        EXPECT(policy_dirty_max(&history) + history.cached <= at_rest);
    }
}

/* Or the unused part of each new one would be purged at once. */
START_TEST(full_caches_leave_room_for_a_huge_page)
{
    uint64_t random = 2;
    for (size_t i = 0; i < HISTORIES; i++) {
        struct history history = any_history(&random);
        EXPECT(history.cached + 2 * MIB < policy_kept_max(&history));
        EXPECT(history.cached + 2 * MIB < policy_slack_max(&history));
    }
}

START_TEST(keep_replaces_the_bound_at_rest)
{
    uint64_t random = 3;
    for (size_t i = 0; i < HISTORIES; i++) {
        struct history history = any_history(&random);
        history.floor = history.ceiling = i == 0 ? SIZE_MAX : any_amount(&random);
        EXPECT(policy_kept_max(&history) == history.floor);
    }
}

SUITE(policy, the_bounds_are_within_the_contract, full_caches_leave_room_for_a_huge_page,
      keep_replaces_the_bound_at_rest)
