/* Programs that make it hard to report on them. Each makes 1000 calls of memalign(128, 100). */
#include "host.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <malloc.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static char **arguments;

static void allocate(size_t calls)
{
    for (size_t i = 0; i < calls; i++)
        free(memalign(128, 100));
}

static void plain(void)
{
}

static void close_standard_error(void)
{
    fclose(stderr);
}

static void change_directory(void)
{
    REQUIRE(chdir("/") == 0);
}

/* Every descriptor there is then leads to the file "data". */
static void reuse_descriptors(void)
{
    int data = open("data", O_WRONLY | O_CREAT | O_TRUNC, 0666);
    for (int descriptor = 0; descriptor < 1000; descriptor++)
        dup2(data, descriptor);
}

static void close_others(void)
{
    for (int descriptor = STDERR_FILENO + 1; descriptor < 1000; descriptor++)
        close(descriptor);
}

static void fork_and_wait(void)
{
    if (fork() == 0) {
        allocate(7);
        exit(EXIT_SUCCESS);
    }
    REQUIRE(wait(NULL) > 0);
}

static void leave_a_child_behind(void)
{
    int parent_lives[2];
    REQUIRE(pipe(parent_lives) == 0);
    if (fork() == 0) {
        close(parent_lives[1]);
        REQUIRE(read(parent_lives[0], &(char){0}, 1) == 0);
        allocate(7);
        exit(EXIT_SUCCESS);
    }
}

static void use_and_trim_a_big_block(void)
{
    free(memset(require_aligned(malloc(64 * MIB), 1), 1, 64 * MIB));
    int (*trim)(size_t) = dlsym(RTLD_DEFAULT, "malloc_trim"); /* musl has none to link to */
    trim(0);
}

static void exit_now(int number)
{
    exit(number == SIGALRM ? EXIT_SUCCESS : EXIT_FAILURE);
}

static void exit_in_the_allocator(void)
{
    signal(SIGALRM, exit_now);
    ualarm(1000, 0);
    for (;;)
        free(aligned_alloc(64, MIB));
}

static void print_text(void)
{
    fputs("buffered ", stdout);
}

/* Runs the remaining arguments with transparent huge pages switched off. */
static void without_huge_pages(void)
{
    REQUIRE(prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0) == 0);
    REQUIRE(execvp(arguments[2], arguments + 2) == 0);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"plain", plain},
        {"close-stderr", close_standard_error},
        {"close-others", close_others},
        {"chdir", change_directory},
        {"reuse-descriptors", reuse_descriptors},
        {"fork", fork_and_wait},
        {"orphan", leave_a_child_behind},
        {"big-block", use_and_trim_a_big_block},
        {"without-huge-pages", without_huge_pages},
        {"exit-in-the-allocator", exit_in_the_allocator},
        {"print", print_text},
        {NULL, NULL},
    };
    arguments = argv;
    allocate(1000);
    return run_scenario(scenarios, argc, argv);
}
