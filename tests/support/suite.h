/* What the Check suites share. A suite's file ends with SUITE(name, tests...). */
#pragma once

#include "base/compiler.h"
#include "support/probe.h"

#include <check.h>
#include <errno.h>
#include <string.h>

struct suite_definition {
    const char *name;
    const TTest *const *tests;
    struct suite_definition *next;
};

void suite_register(struct suite_definition *suite);

#define SUITE(suite_name, ...)                                                                     \
    __attribute__((constructor)) static void register_##suite_name(void)                           \
    {                                                                                              \
        static const TTest *tests[sizeof((const TTest *[]){__VA_ARGS__, NULL}) / sizeof(void *)];  \
        static struct suite_definition suite = {#suite_name, tests, NULL};                         \
        memcpy(tests, (const TTest *[]){__VA_ARGS__, NULL}, sizeof tests);                         \
        suite_register(&suite);                                                                    \
    }

/* Like ck_assert, but silent when it holds: Check's own writes to a file and allocates. */
#define EXPECT(condition)                                                                          \
    do {                                                                                           \
        if (!(condition))                                                                          \
            ck_abort_msg("expected %s", #condition);                                               \
    } while (0)

#define EXPECT_BELOW(value, limit) ck_assert_uint_lt((size_t)(value), (size_t)(limit))

#define EXPECT_FAILS(call, error)                                                                  \
    do {                                                                                           \
        errno = 0;                                                                                 \
        EXPECT((call) == NULL && errno == (error));                                                \
    } while (0)

/* Returns the block, which must exist and be aligned. */
#define ALIGNED(block, align) expect_aligned(block, align, #block)
void *expect_aligned(void *block, size_t align, const char *call);

/* Runs the function in a child, which must abort with this text on standard error. */
void expect_abort(void (*misuse)(size_t size), size_t size, const char *text);
