#include "heap/small/thread.h"

#include "base/fence.h"
#include "base/libc_calls.h"
#include "base/os.h"
#include "heap/small/reclaim.h"

#include <errno.h>
#include <string.h>

/* Records are reused but never freed, so any thread can walk them without a lock. */
struct thread {
    struct cache cache;
    struct thread *next;
    struct thread *next_spare;
    bool is_spare;
    /* The thread holds it for life. It is robust, so the kernel marks it when the thread dies. */
    pthread_mutex_t life;
};

#define FOR_EACH_THREAD(name) for (struct thread * (name) = threads; name; (name) = (name)->next)

struct cache no_cache = CACHE_WITHOUT_BINS;
THREAD_LOCAL struct cache *thread_cache = &no_cache;
static THREAD_LOCAL struct thread *self;
/* Other key destructors, and libc itself, still allocate and free after ours has run. */
static THREAD_LOCAL bool is_without_cache;

static struct thread *_Atomic threads;
THREAD_LOCAL unsigned thread_shard_plus_one;
static atomic_uint shards_chosen;
static atomic_uint shard_count = 1;

static struct {
    struct lock lock;
    struct thread *first;
    struct thread *next_to_check;
} spares;

static void (*after_exit)(void);
static pthread_key_t exit_key;
static bool has_exit_key;
static pthread_mutexattr_t robust;

static void on_thread_exit(void *value)
{
    struct thread *thread = value;
    is_without_cache = true;
    self = NULL;
    thread_cache = &no_cache;
    thread_born_at = UINT64_MAX;
    /* A thread that takes its place is likely to do the same work, so the budget stays, provided
     * that others can take it back if no such thread comes. */
    size_t budget = thread->cache.budget;
    cache_empty(&thread->cache, budget > FIRST_BUDGET && fence_is_possible() ? budget : 0,
                os_milliseconds());
    lock_acquire(&spares.lock);
    thread->is_spare = true;
    libc_calls.pthread_mutex_unlock(&thread->life);
    thread->next_spare = spares.first;
    spares.first = thread;
    lock_release(&spares.lock);
    after_exit();
}

/* With the lock held. A thread whose first call comes in its last round of key destructors gets no
 * destructor of ours. Each new thread checks two old ones for that, which is faster than such
 * threads can arise. */
static struct thread *find_dead_thread(void)
{
    for (int checks = 0; checks < 2 && threads; checks++) {
        struct thread *thread = spares.next_to_check ? spares.next_to_check : threads;
        spares.next_to_check = thread->next;
        if (!thread->is_spare && libc_calls.pthread_mutex_trylock(&thread->life) == EOWNERDEAD) {
            pthread_mutex_consistent(&thread->life);
            libc_calls.pthread_mutex_unlock(&thread->life);
            return thread;
        }
    }
    return NULL;
}

static void begin_life(struct thread *thread)
{
    pthread_mutex_init(&thread->life, &robust);
    libc_calls.pthread_mutex_trylock(&thread->life);
    thread->is_spare = false;
}

unsigned thread_choose_shard(void)
{
    thread_born_at = os_is_single_threaded() ? 0 : os_milliseconds();
    thread_shard_plus_one = ADD_RELAXED(shards_chosen, 1) % shard_count + 1;
    return thread_shard_plus_one - 1;
}

static struct thread *make_record(void)
{
    struct thread *thread = metadata_reserve(sizeof *thread);
    if (!thread)
        return NULL;
    thread->cache.shard = thread_shard();
    thread->cache.budget = FIRST_BUDGET;
    begin_life(thread);
    thread->next = threads;
    while (!atomic_compare_exchange_weak(&threads, &thread->next, thread)) {
    }
    return thread;
}

static COLD void create_cache(void)
{
    /* Another preload may allocate inside the functions of libc that follow. */
    is_without_cache = true;
    lock_acquire(&spares.lock);
    struct thread *thread = find_dead_thread();
    if (!thread && (thread = spares.first))
        spares.first = thread->next_spare;
    if (thread)
        begin_life(thread);
    lock_release(&spares.lock);
    if (!thread)
        thread = make_record();
    is_without_cache = false;
    if (!thread)
        return;
    thread->cache.swept_at = os_milliseconds();
    POKE(thread->cache.ticked_at, thread->cache.swept_at);
    /* It moves to the shard where the cache's last thread left its memory. */
    thread_shard();
    thread_shard_plus_one = thread->cache.shard + 1;
    self = thread;
    thread_cache = &thread->cache;
    if (has_exit_key)
        pthread_setspecific(exit_key, thread);
}

void thread_start(void (*call_after_exit)(void))
{
    after_exit = call_after_exit;
    pthread_mutexattr_init(&robust);
    pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
    has_exit_key = pthread_key_create(&exit_key, on_thread_exit) == 0;
}

void thread_set_shard_count(size_t count)
{
    shard_count = (unsigned)max_size(min_size(count, SHARDS_MAX), 1);
}

struct cache *thread_create_cache(void)
{
    if (!is_without_cache)
        create_cache();
    return self ? &self->cache : NULL;
}

void thread_after_fork_in_child(bool had_threads)
{
    if (had_threads) {
        /* The other threads may have been in the middle of changing their caches: abandon those. */
        memset(&spares, 0, sizeof spares);
        threads = self;
    }
    if (had_threads && self) {
        /* One of them may also have been reclaiming ours, which is in no shard's list now. */
        self->next = NULL;
        self->cache.is_in_shard = false;
        self->cache.grant = 0;
        cache_close(NULL, &self->cache, CACHE_CLOSED);
    }
    /* The child's thread has a new id, and has not inherited the mutex. */
    if (self)
        begin_life(self);
}

bool thread_any_cache_holds(unsigned size_class, const void *block)
{
    FOR_EACH_THREAD (thread) {
        if (cache_holds(&thread->cache, size_class, block))
            return true;
    }
    return false;
}

size_t thread_bytes_cached(void)
{
    size_t bytes = 0;
    FOR_EACH_THREAD (thread)
        bytes += cache_bytes(&thread->cache);
    return bytes;
}

const struct gauge_term thread_cached_term = {
    .root = &threads,
    .gauge = GAUGE_CACHED,
    .walk = WALK_LIST,
    .unit = UNIT_STACK_OF_EACH_CLASS,
    .link = offsetof(struct thread, next),
    .fields = {GAUGE_FIELD(struct thread, cache.top[0], sizeof(uintptr_t), 1),
               GAUGE_FIELD(struct thread, cache.bins[0].slots, sizeof(struct bin), -1),
               GAUGE_FIELD(struct thread, cache.bins[0].first, sizeof(struct bin),
                           -(int)sizeof(void *))},
};
