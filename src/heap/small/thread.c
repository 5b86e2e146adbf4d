#include "heap/small/thread.h"

#include "base/list.h"
#include "base/os.h"
#include "heap/heap.h"
#include "heap/pages/metadata.h"
#include "heap/pages/pool.h"
#include "heap/small/central.h"

#include <pthread.h>
#include <string.h>

/* While the footprint grows, unused bins are swept this often, so that their spans serve first. */
#define GRANULES_PER_SWEEP (2 * MIB / GRANULE)

struct thread {
    struct link link;
    struct thread_id id;
    unsigned emptied_at_request;
    uint32_t swept_at_time;
    size_t swept_at_fresh_count;
    CACHE_ALIGNED struct cache cache;
};

static struct cache no_cache;
THREAD_LOCAL struct cache *thread_cache = &no_cache;
static THREAD_LOCAL struct thread *self;
/* Other key destructors, and libc itself, still allocate and free after ours has run. */
static THREAD_LOCAL bool exiting;

static struct {
    struct lock lock;
    struct list threads;
} registry;

static pthread_key_t exit_key;
static bool has_exit_key;
static uint64_t secret;
static atomic_uint empty_requests;
static atomic_bool frees_are_diverted;

static void destroy(struct thread *thread)
{
    cache_empty(&thread->cache);
    metadata_free(thread, sizeof *thread);
}

static void on_thread_exit(void *value)
{
    struct thread *thread = value;
    exiting = true;
    self = NULL;
    thread_cache = &no_cache;
    lock_acquire(&registry.lock);
    list_remove(&registry.threads, &thread->link);
    lock_release(&registry.lock);
    destroy(thread);
}

/* A thread whose first call comes in its last round of key destructors gets no destructor of ours.
 * Each new thread checks two old ones for that, which is faster than such threads can arise. */
static void reap_one(void)
{
    lock_acquire(&registry.lock);
    struct thread *oldest = (struct thread *)registry.threads.first;
    bool gone = oldest && os_thread_is_gone(oldest->id);
    if (oldest)
        list_remove(&registry.threads, &oldest->link);
    if (oldest && !gone)
        list_append(&registry.threads, &oldest->link);
    lock_release(&registry.lock);
    if (gone)
        destroy(oldest);
}

static COLD void create(void)
{
    struct thread *thread = metadata_allocate(sizeof *thread);
    if (!thread)
        return;
    memset(thread, 0, sizeof *thread);
    thread->id = os_thread_id();
    thread->emptied_at_request = LOAD_RELAXED(empty_requests);
    thread->swept_at_time = os_milliseconds();
    thread->cache.secret = secret;
    /* Usable from here on, as what follows may allocate. */
    self = thread;
    thread_cache = &thread->cache;
    reap_one();
    reap_one();
    lock_acquire(&registry.lock);
    list_append(&registry.threads, &thread->link);
    lock_release(&registry.lock);
    if (has_exit_key)
        pthread_setspecific(exit_key, thread);
}

static bool has_cache(void)
{
    if (UNLIKELY(!self) && !exiting)
        create();
    return self != NULL;
}

void thread_start(void)
{
    /* The top bit keeps a mark from looking like a pointer, or like zero. */
    secret = scramble(scramble((uintptr_t)&self) + os_milliseconds()) | UINT64_C(1) << 63;
    has_exit_key = pthread_key_create(&exit_key, on_thread_exit) == 0;
}

void *thread_allocate(unsigned size_class)
{
    void *block = NULL;
    if (has_cache())
        block = cache_refill(thread_cache, size_class);
    else
        central_take(size_class, &block, 1);
    if (block)
        cache_write_mark(block, size_class_is_small(size_class), 0);
    return block;
}

bool thread_sees_mark(unsigned size_class, const void *block)
{
    return cache_read_mark(block, size_class_is_small(size_class)) == cache_mark_for(secret, block);
}

void thread_free(unsigned size_class, void *block)
{
    cache_write_mark(block, size_class_is_small(size_class), cache_mark_for(secret, block));
    if (has_cache())
        cache_store(thread_cache, size_class, block);
    else
        central_give(size_class, &block, 1);
}

void thread_upkeep(uint32_t now)
{
    struct thread *thread = self;
    if (!thread)
        return;
    thread->cache.frees_until_upkeep = LOAD_RELAXED(frees_are_diverted) ? 0 : FREES_PER_UPKEEP;
    unsigned requests = LOAD_RELAXED(empty_requests);
    uint32_t elapsed = now - thread->swept_at_time;
    size_t fresh_count = pool_fresh_count(&main_pool);
    bool empty = requests != thread->emptied_at_request || elapsed >= 2 * DECAY_PERIOD_MS;
    if (!empty && elapsed < DECAY_PERIOD_MS &&
        fresh_count - thread->swept_at_fresh_count < GRANULES_PER_SWEEP)
        return;
    thread->emptied_at_request = requests;
    thread->swept_at_time = now;
    thread->swept_at_fresh_count = fresh_count;
    if (empty)
        cache_empty(&thread->cache);
    else
        cache_sweep(&thread->cache);
}

void thread_request_upkeep(void)
{
    if (self)
        self->cache.frees_until_upkeep = 0;
}

void thread_divert_frees(void)
{
    STORE_RELAXED(frees_are_diverted, true);
    thread_request_upkeep();
}

void thread_empty_caches(void)
{
    ADD_RELAXED(empty_requests, 1);
    thread_upkeep(os_milliseconds());
}

void thread_after_fork_in_child(void)
{
    /* The other threads may have been in the middle of changing their caches: abandon those. */
    registry.threads = (struct list){0};
    cache_reset_budget(thread_cache);
    if (self) {
        self->id = os_thread_id();
        list_append(&registry.threads, &self->link);
    }
}

void thread_visit_locks(lock_visitor *visit)
{
    visit(&registry.lock);
}
