/* Fails each request that a scenario makes of the backend or the kernel, in turn. The model checks
 * that every call either works or gives ENOMEM with the old block intact. */
#include "base/standard.h"
#include "heap/heap.h"
#include "heap/pages/account.h"
#include "internal/checker.h"
#include "internal/world.h"
#include "model/model.h"
#include "modes/tracked/history.h"
#include "support/suite.h"

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STEPS = 60, STEPS_OF_RECOVERY = 12, NOTHING_FAILED = 77 };

struct trial {
    uint64_t seed;
    unsigned resources;
    size_t spared;
    size_t count;
};

/* Together these take every lock, so one that was left held stops the trial until its alarm. */
static void take_every_lock(void)
{
    history_find(0);
    heap_usage();
    heap_allocate_record(0);
    world_advance_clock(400);
    heap_count_backends_free();
}

/* In a thread, whose exit gives its cache back. */
static void *scenario(void *argument)
{
    const struct trial *trial = argument;
    static struct model model = {.slot_count = 8, .large_one_in = 4, .may_fail = true};
    struct dice dice = {.seed = trial->seed};
    model_change_habits(&model, &dice);
    world_plan_failures(trial->resources, trial->spared, trial->count);
    for (size_t i = 0; i < STEPS; i++) {
        model_step(&model, &dice);
        take_every_lock();
    }
    model_release_all(&model);

    world_plan_failures(0, 0, 0);
    model.may_fail = false;
    for (size_t i = 0; i < STEPS_OF_RECOVERY; i++)
        model_step(&model, &dice);
    model_release_all(&model);
    return NULL;
}

static _Noreturn void run_trial(struct trial trial)
{
    alarm(60);
    world_advance_clock(0);
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, scenario, &trial) == 0);
    pthread_join(thread, NULL);
    check_whole_heap();
    malloc_trim(0);
    REQUIRE(world_outstanding(RESOURCE_BACKEND) == 0);
    REQUIRE(heap_usage().held == 0 && account_totals().handed_out == 0 &&
            account_totals().resident == 0);
    REQUIRE(world_outstanding(RESOURCE_RECORD) == spare_descriptors());
    _exit(world_failures_so_far() > 0 ? EXIT_SUCCESS : NOTHING_FAILED);
}

static void fail_each_in_turn(struct trial trial)
{
    shadow_expect_settings(getenv("ALIGNED_MIN_ALIGN"), getenv("ALIGNED_EXACT") != NULL);
    for (;; trial.spared++) {
        pid_t child = fork();
        if (child == 0)
            run_trial(trial);
        int status = -1;
        EXPECT(waitpid(child, &status, 0) == child);
        if (WIFEXITED(status) && WEXITSTATUS(status) == NOTHING_FAILED)
            break;
        if (status != 0)
            ck_abort_msg("wait status %d after %zu requests", status, trial.spared);
    }
    /* Passthrough needs nothing but the backend. */
    EXPECT(trial.spared > 0 || (getenv("ALIGNED_PASSTHROUGH") && trial.resources != RESOURCE_ANY));
}

START_TEST(one_request_fails)
{
    fail_each_in_turn((struct trial){.seed = 1, .resources = RESOURCE_ANY, .count = 1});
}

START_TEST(everything_fails_from_then_on)
{
    fail_each_in_turn((struct trial){.seed = 2, .resources = RESOURCE_ANY, .count = SIZE_MAX});
}

START_TEST(one_resource_fails_from_then_on)
{
    for (unsigned resource = RESOURCE_BACKEND; resource <= RESOURCE_MADVISE; resource *= 2)
        fail_each_in_turn(
            (struct trial){.seed = 2 + resource, .resources = resource, .count = SIZE_MAX});
}

SUITE(failures, one_request_fails, everything_fails_from_then_on, one_resource_fails_from_then_on)
