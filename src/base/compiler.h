/* Compiler attributes and hints. */
#pragma once

#include <features.h>
#include <stdatomic.h>

#define EXPORT __attribute__((visibility("default")))
/* On an extern variable, lets the compiler address it directly instead of through the GOT. */
#define HIDDEN __attribute__((visibility("hidden")))
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define NOINLINE __attribute__((noinline))
#define COLD __attribute__((cold, noinline))
#define CACHE_LINE 64
#define CACHE_ALIGNED __attribute__((aligned(CACHE_LINE)))

/* On glibc the other TLS models may allocate on first access. On musl they never do, and dlopen
 * refuses this one. */
#ifdef __GLIBC__
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))
#else
#define THREAD_LOCAL __thread
#endif

/* The heap's blocks lie inside a few big ones, so AddressSanitizer must be told where each ends. */
#ifndef __has_feature
#define __has_feature(feature) 0 // NOLINT(bugprone-reserved-identifier,cert-dcl*)
#endif
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
#include <sanitizer/asan_interface.h>
#define POISON(start, size) __asan_poison_memory_region(start, size)
#define UNPOISON(start, size) __asan_unpoison_memory_region(start, size)
#define SEES_POISON static __attribute__((no_sanitize("address"), noinline, unused))
#else
#define SEES_POISON ALWAYS_INLINE
#define POISON(start, size) ((void)(start), (void)(size))
#define UNPOISON(start, size) ((void)(start), (void)(size))
#endif

/* Only the tests' own build of the heap checks invariants. */
#ifdef CHECK_INVARIANTS
#include <assert.h>
#define ASSERT(condition) assert(condition)
#else
#define ASSERT(condition) ((void)sizeof(condition))
#endif

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* In an ALWAYS_INLINE function, that of the function into which it is inlined. */
#define RETURN_ADDRESS() ((const void *)__builtin_return_address(0))

/* Gives the function a frame pointer. A sanitizer needs it to see who called the function. */
#define KEEP_FRAME_POINTER() __asm__ volatile("" : : "r"(__builtin_frame_address(0)))

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#define LOAD_RELAXED(atomic) atomic_load_explicit(&(atomic), memory_order_relaxed)
#define STORE_RELAXED(atomic, value) atomic_store_explicit(&(atomic), value, memory_order_relaxed)
#define ADD_RELAXED(atomic, value) atomic_fetch_add_explicit(&(atomic), value, memory_order_relaxed)

/* For a plain variable that one thread writes while another reads it. PEEK is an atomic load only
 * under ThreadSanitizer, because compilers do not fold atomic loads into other instructions. */
#if defined(__SANITIZE_THREAD__) || __has_feature(thread_sanitizer)
#define PEEK(variable) __atomic_load_n(&(variable), __ATOMIC_RELAXED)
#define POKE_BYTES(bytes, value, count)                                                            \
    for (size_t i_ = 0; i_ < (count); i_++)                                                        \
    POKE((bytes)[i_], value)
#else
#define PEEK(variable) (variable)
#define POKE_BYTES(bytes, value, count) __builtin_memset(bytes, value, count)
#endif
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__) && !__has_feature(thread_sanitizer)
#define ACQUIRE(variable) (variable) /* every load is one */
#else
#define ACQUIRE(variable) __atomic_load_n(&(variable), __ATOMIC_ACQUIRE)
#endif
#define POKE(variable, value) __atomic_store_n(&(variable), value, __ATOMIC_RELAXED)
#define PUBLISH(variable, value) __atomic_store_n(&(variable), value, __ATOMIC_RELEASE)
#define COMPILER_FENCE() __asm__ volatile("" ::: "memory")
