/* Hosts are unmodified programs: they know nothing of libaligned, and are not linked to it. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif
#include "support/probe.h"
#ifdef __cplusplus
}
#endif

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#define REQUIRE(condition)                                                                         \
    ((condition) ? (void)0                                                                         \
                 : (fprintf(stderr, "%s:%d: expected %s\n", __FILE__, __LINE__, #condition),       \
                    _Exit(EXIT_FAILURE)))

struct scenario {
    const char *name;
    void (*run)(void);
};

/* Runs the scenario that the first argument names. The list ends with a NULL name. */
static inline int run_scenario(const struct scenario *scenarios, int argc, char **argv)
{
    REQUIRE(argc >= 2);
    while (scenarios->name && strcmp(scenarios->name, argv[1]) != 0)
        scenarios++;
    REQUIRE(scenarios->name);
    scenarios->run();
    return EXIT_SUCCESS;
}

static inline void *require_aligned(void *block, size_t align)
{
    REQUIRE(block && is_aligned(block, align));
    return block;
}

/* Takes what fork returned, and waits for that child. */
static inline void require_success(pid_t child)
{
    int status = -1;
    REQUIRE(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}
