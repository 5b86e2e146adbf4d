/* PROGRAM SUITE: runs one of the suites that were linked in, each test in a process of its own. */
#include "support/suite.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static struct suite_definition *suites;

void suite_register(struct suite_definition *suite)
{
    suite->next = suites;
    suites = suite;
}

void *expect_aligned(void *block, size_t align, const char *call)
{
    if (!block || !is_aligned(block, align))
        ck_abort_msg("%s gave %p, not a block aligned to %zu", call, block, align);
    return block;
}

void expect_abort(void (*misuse)(size_t size), size_t size, const char *text)
{
    int errors[2];
    EXPECT(pipe(errors) == 0);
    pid_t child = fork();
    if (child == 0) {
        dup2(errors[1], STDERR_FILENO);
        misuse(size);
        _exit(EXIT_SUCCESS);
    }
    close(errors[1]);
    char line[512] = "";
    int status = 0;
    EXPECT(read(errors[0], line, sizeof line - 1) >= 0 && waitpid(child, &status, 0) == child);
    close(errors[0]);
    ck_assert_msg(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT && strstr(line, text),
                  "size %zu: wait status %d and '%s', not an abort with '%s'", size, status, line,
                  text);
}

int main(int argc, char **argv)
{
    const struct suite_definition *chosen = suites;
    while (chosen && (argc != 2 || strcmp(chosen->name, argv[1]) != 0))
        chosen = chosen->next;
    if (!chosen) {
        fprintf(stderr, "usage: %s SUITE, one of:\n", argv[0]);
        for (chosen = suites; chosen; chosen = chosen->next)
            fprintf(stderr, "  %s\n", chosen->name);
        return EXIT_FAILURE;
    }
    TCase *cases = tcase_create(chosen->name);
    tcase_set_timeout(cases, 120);
    for (const TTest *const *test = chosen->tests; *test; test++)
        tcase_add_test(cases, *test);
    Suite *suite = suite_create(chosen->name);
    suite_add_tcase(suite, cases);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
