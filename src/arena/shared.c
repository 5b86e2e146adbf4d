#include "arena/shared.h"

#include "base/message.h"

#include <errno.h>

#ifdef __GLIBC__
#define LIBC_LETTER 'g'
#else
#define LIBC_LETTER 'm'
#endif
#define ABI (LIBC_LETTER << 16 | sizeof(void *) << 8 | sizeof(pthread_mutex_t))

void shared_publish(struct aligned_arena *arena)
{
    /* The kernel marks a robust mutex whose holder dies, and wakes whoever waits for it. */
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&arena->shared_lock, &attributes);
    pthread_mutexattr_destroy(&attributes);
    arena->version = ARENA_VERSION;
    arena->abi = ABI;
    PUBLISH(arena->magic, ARENA_MAGIC);
}

int shared_check(void *memory, size_t size)
{
    struct aligned_arena *arena = arena_in(memory);
    if (size < ARENA_SIZE_MIN || __atomic_load_n(&arena->magic, __ATOMIC_ACQUIRE) != ARENA_MAGIC)
        return EINVAL;
    if (arena->version != ARENA_VERSION || arena->abi != ABI)
        return ENOTSUP;
    /* Its one piece follows its records, and its lists lie between that and the pool. */
    const struct piece *piece = (struct piece *)(arena + 1);
    const struct tlsf *tlsf = &arena->tlsf;
    uint64_t end = tlsf_offset(tlsf, (char *)memory + size);
    bool is_whole = arena->kind == ARENA_SHARED && !arena->quick &&
                    arena->newest_piece == tlsf_offset(tlsf, piece) && piece->older == 0 &&
                    piece->pool_start < end && piece->pool_size <= end - piece->pool_start &&
                    tlsf->heads == tlsf_offset(tlsf, piece + 1) &&
                    tlsf->list_count >= tlsf_lists_for((size_t)piece->pool_size) &&
                    tlsf->list_count <= TLSF_LISTS_MAX &&
                    tlsf->heads + tlsf->list_count * sizeof(uint64_t) <= piece->pool_start;
    return is_whole ? 0 : EINVAL;
}

/* A block that the dead process was allocating or freeing is either free afterwards, or lost. */
static COLD bool recover(struct aligned_arena *arena)
{
    struct tlsf_pool pool = arena_pool(arena, arena_piece(arena, arena->newest_piece));
    if (!tlsf_rebuild(&arena->tlsf, pool, &arena->live)) {
        message_warn("a process died in the shared arena at %p, whose records are overwritten",
                     (void *)arena);
        /* Unlocked like this, the mutex refuses everyone from now on. */
        pthread_mutex_unlock(&arena->shared_lock);
        return false;
    }
    arena->recoveries++;
    pthread_mutex_consistent(&arena->shared_lock);
    return true;
}

bool shared_lock(struct aligned_arena *arena)
{
    int error = pthread_mutex_lock(&arena->shared_lock);
    return LIKELY(error == 0) || (error == EOWNERDEAD && recover(arena));
}
