#include "base/lock.h"

#include "base/libc_calls.h"

#include <errno.h>
#include <sys/syscall.h>

/* From <linux/futex.h>, which musl toolchains often lack. */
enum { FUTEX_WAIT_IN_PROCESS = 128, FUTEX_WAKE_IN_PROCESS = 129 };

/* Long enough for a running holder to move a batch of blocks. */
enum { SPINS = 200 };

THREAD_LOCAL void (*lock_before_waiting)(void);

static void relax_processor(void)
{
#if defined(__x86_64__) || defined(__i386__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

static void futex(struct lock *lock, int operation, int value)
{
    int saved_errno = errno;
    libc_calls.syscall(SYS_futex, &lock->state, operation, value, NULL);
    errno = saved_errno;
}

bool lock_wait(struct lock *lock)
{
    if (UNLIKELY(lock_before_waiting))
        lock_before_waiting();
    if (LOAD_RELAXED(lock->state) == LOCK_ABANDONED)
        return false;
    for (int spin = 0; spin < SPINS; spin++) {
        relax_processor();
        if (LOAD_RELAXED(lock->state) == LOCK_FREE && lock_try(lock))
            return true;
    }
    while (atomic_exchange(&lock->state, LOCK_CONTENDED) != LOCK_FREE)
        futex(lock, FUTEX_WAIT_IN_PROCESS, LOCK_CONTENDED);
    return true;
}

void lock_wake(struct lock *lock)
{
    futex(lock, FUTEX_WAKE_IN_PROCESS, 1);
}
