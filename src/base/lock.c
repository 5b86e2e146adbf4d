#include "base/lock.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

/* From <linux/futex.h>, which musl toolchains often lack. */
enum { FUTEX_WAIT_IN_PROCESS = 128, FUTEX_WAKE_IN_PROCESS = 129 };

/* Long enough for a running holder to move a batch of blocks. */
enum { SPINS = 200 };

THREAD_LOCAL bool lock_holding_all;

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
    syscall(SYS_futex, &lock->state, operation, value, NULL);
    errno = saved_errno;
}

void lock_wait(struct lock *lock)
{
    for (int spin = 0; spin < SPINS; spin++) {
        relax_processor();
        if (LOAD_RELAXED(lock->state) == LOCK_FREE && lock_try(lock))
            return;
    }
    while (atomic_exchange(&lock->state, LOCK_CONTENDED) != LOCK_FREE)
        futex(lock, FUTEX_WAIT_IN_PROCESS, LOCK_CONTENDED);
}

void lock_wake(struct lock *lock)
{
    futex(lock, FUTEX_WAKE_IN_PROCESS, 1);
}
