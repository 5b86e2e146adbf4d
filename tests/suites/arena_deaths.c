/* Processes that die inside a shared arena. A hang ends in Check's timeout. */
#include "arena/arena.h"
#include "support/arenas.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define SIZE (16 * MIB)

enum { SLOTS = 8, VICTIMS = 4, ROUNDS_MIN = 150, RECOVERIES_MIN = 25, BLOCK_MAX = 48 };

static int file;

/* Its blocks hold patterns, which a second owner would overwrite. */
struct worker {
    aligned_arena *arena;
    uint64_t seed;
    struct slot {
        void *block;
        size_t size;
        unsigned pattern;
    } slots[SLOTS];
};

static aligned_arena *create(void)
{
    file = shared_file(SIZE);
    return aligned_arena_create(map_file(file, SIZE), SIZE, ALIGNED_ARENA_SHARED);
}

static struct worker join(uint64_t seed)
{
    return (struct worker){.arena = aligned_arena_attach(map_file(file, SIZE), SIZE), .seed = seed};
}

static void work(struct worker *worker, int steps)
{
    while (steps-- > 0) {
        struct slot *slot = &worker->slots[random_below(&worker->seed, SLOTS)];
        size_t align = (size_t)8 << random_below(&worker->seed, 6);
        size_t size = 1 + random_below(&worker->seed, BLOCK_MAX);
        EXPECT(pattern_holds(slot->block, slot->size, slot->pattern));
        if (size % 2 == 0) {
            aligned_arena_free(worker->arena, slot->block);
            *slot = (struct slot){0};
        }
        slot->block =
            ALIGNED(aligned_arena_realloc(worker->arena, slot->block, align, size), align);
        EXPECT(pattern_holds(slot->block, min_size(size, slot->size), slot->pattern));
        slot->size = size;
        slot->pattern = (unsigned)random_below(&worker->seed, 251);
        pattern_write(slot->block, size, slot->pattern);
    }
}

static void leave(struct worker *worker)
{
    for (struct slot *slot = worker->slots; slot < worker->slots + SLOTS; slot++) {
        EXPECT(pattern_holds(slot->block, slot->size, slot->pattern));
        aligned_arena_free(worker->arena, slot->block);
    }
}

/* A timer of its own kills it, so the moment does not depend on when another process runs. */
static void work_until_killed(uint64_t seed)
{
    struct worker worker = join(seed);
    work(&worker, SLOTS);
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    struct itimerspec when = {.it_value.tv_nsec = 10000 + (long)random_below(&seed, 300000)};
    timer_t timer;
    EXPECT(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    EXPECT(timer_settime(timer, 0, &when, NULL) == 0);
    for (;;)
        work(&worker, 1000);
}

static void expect_killed(pid_t child)
{
    int status = 0;
    EXPECT(child > 0 && waitpid(child, &status, 0) == child);
    EXPECT(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
}

static void survive_until(const atomic_bool *stop)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    struct worker worker = join(1);
    while (!*stop) {
        work(&worker, 100);
        usleep(500);
    }
    leave(&worker);
    _exit(EXIT_SUCCESS);
}

START_TEST(survivors_carry_on_when_others_are_killed_at_random)
{
    struct worker worker = {.arena = create()};
    atomic_bool *stop = (atomic_bool *)map_file(shared_file(1), 1);
    pid_t survivor = fork();
    if (survivor == 0)
        survive_until(stop);
    size_t rounds = 0;
    for (; rounds < ROUNDS_MIN || stats_of(worker.arena).recoveries < RECOVERIES_MIN; rounds++) {
        pid_t victims[VICTIMS];
        for (size_t i = 0; i < VICTIMS; i++) {
            victims[i] = fork();
            if (victims[i] == 0)
                work_until_killed(2 + rounds * VICTIMS + i);
        }
        work(&worker, 300);
        for (size_t i = 0; i < VICTIMS; i++)
            expect_killed(victims[i]);
    }
    *stop = true;
    expect_success(survivor);

    /* Only the victims' own blocks are lost, and all that is free is nobody's. */
    struct aligned_arena_stats stats = stats_of(worker.arena);
    EXPECT(stats.live_blocks <= SLOTS + rounds * VICTIMS * (SLOTS + 1));
    EXPECT(stats.live_bytes <= stats.live_blocks * 4 * BLOCK_MAX);
    EXPECT(stats.peak_bytes >= stats.live_bytes);
    fill_arena(worker.arena, 16, 64 * KIB);
    fill_arena(worker.arena, 16, 16);
    stats = stats_of(worker.arena);
    EXPECT(stats.live_bytes + stats.live_blocks * TLSF_HEADER + TLSF_HEADER ==
           arena_piece(worker.arena, worker.arena->newest_piece)->pool_size);
    leave(&worker);
}
END_TEST

static void die_holding_the_lock(aligned_arena *arena)
{
    pid_t child = fork();
    if (child == 0) {
        pthread_mutex_lock(&arena->shared_lock);
        raise(SIGKILL);
    }
    expect_killed(child);
}

START_TEST(lists_and_counts_are_rebuilt_from_the_blocks)
{
    struct worker worker = {.arena = create()};
    uint64_t whole = stats_of(worker.arena).largest_free_bytes;
    work(&worker, 100);
    struct aligned_arena_stats before = stats_of(worker.arena);
    memset(worker.arena->tlsf.used_lists, 0xff, sizeof worker.arena->tlsf.used_lists);
    worker.arena->live = (struct tlsf_census){0, 0};
    worker.arena->peak_bytes = 0;
    die_holding_the_lock(worker.arena);
    struct aligned_arena_stats after = stats_of(worker.arena);
    EXPECT(after.recoveries == 1 && after.live_blocks == before.live_blocks);
    EXPECT(after.live_bytes == before.live_bytes && after.peak_bytes == after.live_bytes);
    leave(&worker);
    EXPECT(stats_of(worker.arena).largest_free_bytes == whole);
}
END_TEST

START_TEST(an_arena_beyond_repair_refuses_every_call)
{
    struct aligned_arena_stats stats;
    aligned_arena *arena = create();
    char *block = opaque_pointer(aligned_arena_malloc(arena, 16, 16));
    memset(block, 0x7e, 32);
    die_holding_the_lock(arena);

    int errors[2];
    char line[200] = "";
    EXPECT(pipe(errors) == 0 && dup2(errors[1], STDERR_FILENO) >= 0);
    EXPECT_FAILS(aligned_arena_malloc(arena, 16, 16), ENOTRECOVERABLE);
    EXPECT(read(errors[0], line, sizeof line - 1) > 0 && strstr(line, "records are overwritten"));
    EXPECT_FAILS(aligned_arena_realloc(arena, block, 16, 100), ENOTRECOVERABLE);
    EXPECT_ERROR(aligned_arena_reset(arena), ENOTRECOVERABLE);
    EXPECT_ERROR(aligned_arena_get_stats(arena, &stats, sizeof stats), ENOTRECOVERABLE);
    aligned_arena_free(arena, block);
}
END_TEST

/* If a waiter is killed just as it is woken, the mutex loses the mark that others still wait. */
START_TEST(a_waiter_that_nobody_wakes_gets_the_lock)
{
#ifdef __GLIBC__
    enum { WORD = 0 };
#else
    enum { WORD = 1 };
#endif
    aligned_arena *arena = create();
    int *word = (int *)&arena->shared_lock + WORD;
    EXPECT(pthread_mutex_lock(&arena->shared_lock) == 0);
    pid_t waiter = fork();
    if (waiter == 0)
        _exit(aligned_arena_malloc(arena, 16, 16) ? EXIT_SUCCESS : EXIT_FAILURE);
    while (__atomic_load_n(word, __ATOMIC_RELAXED) >= 0)
        usleep(1000);
    usleep(10000);
    __atomic_fetch_and(word, INT32_MAX, __ATOMIC_RELAXED);
    pthread_mutex_unlock(&arena->shared_lock);
    expect_success(waiter);
}
END_TEST

/* As a backup has it, or a file after a crash of the machine. */
START_TEST(a_copy_of_a_locked_arena_recovers)
{
    enum { BYTES = 64 * KIB };
    char *memory = map_file(shared_file(BYTES), BYTES);
    aligned_arena *arena = aligned_arena_create(memory, BYTES, ALIGNED_ARENA_SHARED);
    char *block = memset(ALIGNED(aligned_arena_malloc(arena, 64, 100), 64), 7, 100);
    int backup = shared_file(BYTES);
    pid_t holder = fork();
    if (holder == 0)
        _exit(pthread_mutex_lock(&arena->shared_lock) != 0 ||
              pwrite(backup, memory, BYTES, 0) != BYTES);
    expect_success(holder);
    char *copy = map_file(backup, BYTES);
    aligned_arena *restored = aligned_arena_attach(copy, BYTES);
    EXPECT(restored && aligned_arena_malloc(restored, 64, 100));
    EXPECT(stats_of(restored).live_blocks == 2 && copy[block - memory + 99] == 7);
}
END_TEST

START_TEST(a_copy_whose_holder_lives_recovers_or_is_refused)
{
    enum { BYTES = 64 * KIB };
    static _Alignas(4096) char private_copy[BYTES];
    char *memory = map_file(shared_file(BYTES), BYTES);
    char *shared_copy = map_file(shared_file(BYTES), BYTES);
    aligned_arena *arena = aligned_arena_create(memory, BYTES, ALIGNED_ARENA_SHARED);
    EXPECT(pthread_mutex_lock(&arena->shared_lock) == 0);
    memcpy(shared_copy, memory, BYTES);
    memcpy(private_copy, memory, BYTES);
    pthread_mutex_unlock(&arena->shared_lock);

    pid_t other = fork();
    if (other == 0) {
        close(STDERR_FILENO);
        aligned_arena *own = aligned_arena_attach(private_copy, BYTES);
        _exit(!own || !aligned_arena_malloc(own, 64, 100) ||
              aligned_arena_attach(shared_copy, BYTES) || errno != EBUSY);
    }
    expect_success(other);
    aligned_arena *restored = aligned_arena_attach(shared_copy, BYTES);
    EXPECT(restored && aligned_arena_malloc(restored, 64, 100));
}
END_TEST

static void *churn_for_ever(void *arena)
{
    for (size_t size = 100;; size = size * 3 % 5003)
        aligned_arena_free(arena, aligned_arena_malloc(arena, 64, size));
    return NULL;
}

START_TEST(a_forked_child_can_use_a_private_arena_that_was_busy)
{
    aligned_arena *arena = fixed_arena(MIB);
    pthread_t thread;
    EXPECT(pthread_create(&thread, NULL, churn_for_ever, arena) == 0);
    for (int i = 0; i < 40; i++) {
        usleep(200);
        pid_t child = fork();
        if (child == 0) {
            alarm(20);
            _exit(fill_arena(arena, 64, 1000) < 900);
        }
        expect_success(child);
    }
}
END_TEST

SUITE(deaths, a_copy_whose_holder_lives_recovers_or_is_refused, a_copy_of_a_locked_arena_recovers,
      a_forked_child_can_use_a_private_arena_that_was_busy,
      survivors_carry_on_when_others_are_killed_at_random,
      lists_and_counts_are_rebuilt_from_the_blocks, an_arena_beyond_repair_refuses_every_call,
      a_waiter_that_nobody_wakes_gets_the_lock)
