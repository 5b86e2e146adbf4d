/* workload NAME [PLAIN_ALIGN]: runs one workload, and prints its time in seconds.
 * workload --owners: prints the files that provide malloc, posix_memalign and free.
 * workload --nothing: exits at once. */
#include "workload.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

size_t plain_align = 1;
static double started;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

void restart_clock(void)
{
    started = now();
}

void fail_workload(const char *problem)
{
    fprintf(stderr, "%s\n", problem);
    exit(EXIT_FAILURE);
}

static void print_owner(const char *function)
{
    Dl_info info;
    if (dladdr(dlsym(RTLD_DEFAULT, function), &info))
        puts(info.dli_fname);
}

static const struct workload *find_workload(const char *name)
{
    const struct workload *lists[] = {speed_workloads, memory_workloads, array_workloads,
                                      plain_workloads, NULL};
    for (const struct workload **list = lists; *list; list++) {
        for (const struct workload *workload = *list; workload->name; workload++) {
            if (strcmp(workload->name, name) == 0)
                return workload;
        }
    }
    fail_workload("unknown workload");
}

int main(int argc, char **argv)
{
    if (argc < 2)
        fail_workload("usage: workload NAME [PLAIN_ALIGN] | --owners | --nothing");
    if (strcmp(argv[1], "--nothing") == 0)
        return EXIT_SUCCESS;
    if (strcmp(argv[1], "--owners") == 0) {
        print_owner("malloc");
        print_owner("posix_memalign");
        print_owner("free");
        return EXIT_SUCCESS;
    }
    if (argc > 2)
        plain_align = strtoul(argv[2], NULL, 10);
    restart_clock();
    if (strncmp(argv[1], "sweep", strlen("sweep")) == 0)
        run_sweep(argv[1] + strlen("sweep"));
    else
        find_workload(argv[1])->run();
    printf("%.6f\n", now() - started);
    return EXIT_SUCCESS;
}
