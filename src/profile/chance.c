/* The library links nothing but libc, so this has its own logarithm and exponential. */
#include "profile/chance.h"

#include "base/libc_calls.h"

THREAD_LOCAL size_t chance_bytes_until_sample;

/* 0 until the thread's first draw. */
static THREAD_LOCAL uint64_t random_state;

/* From 1 to 2^32. */
static uint64_t draw(void)
{
    if (UNLIKELY(random_state == 0)) {
        struct timespec now = {0, 0};
        libc_calls.clock_gettime(CLOCK_MONOTONIC, &now);
        random_state = scramble((uintptr_t)&random_state) + scramble((uint64_t)now.tv_nsec);
    }
    random_state += UINT64_C(0x9e3779b97f4a7c15);
    return (scramble(scramble(random_state)) >> 32) + 1;
}

/* Exponentially distributed, with a mean of 1: the negative logarithm of a uniform number. */
static double draw_gap(void)
{
    uint64_t uniform = draw();
    unsigned whole_bits = 63U - (unsigned)__builtin_clzll(uniform);
    double mantissa = (double)uniform / (double)(UINT64_C(1) << whole_bits);
    double z = (mantissa - 1) / (mantissa + 1);
    double log_of_mantissa = 2 * z * (1 + z * z * (1.0 / 3 + z * z * (1.0 / 5 + z * z / 7)));
    return (32 - whole_bits) * 0.6931471805599453 - log_of_mantissa;
}

static size_t draw_bytes(size_t interval)
{
    double bytes = draw_gap() * (double)interval;
    return bytes < (double)(SIZE_MAX / 2) ? (size_t)bytes : SIZE_MAX / 2;
}

bool chance_should_sample(size_t bytes, size_t interval)
{
    if (random_state == 0)
        chance_bytes_until_sample = draw_bytes(interval);
    bool is_marked = bytes > chance_bytes_until_sample;
    chance_bytes_until_sample =
        is_marked ? draw_bytes(interval) : chance_bytes_until_sample - bytes;
    return is_marked;
}

/* 1 - e^-x, by a series for a small part of x. Doubling x turns a chance p into p(2 - p). */
double chance_of_sample(size_t bytes, size_t interval)
{
    enum { DOUBLINGS = 10, CERTAIN = 32 };
    double x = (double)bytes / (double)interval;
    if (x >= CERTAIN)
        return 1;
    x /= 1 << DOUBLINGS;
    double chance = x * (1 - x / 2 * (1 - x / 3));
    for (int i = 0; i < DOUBLINGS; i++)
        chance *= 2 - chance;
    return chance;
}

void chance_after_fork_in_child(void)
{
    random_state = 0;
    chance_bytes_until_sample = 0;
}
