/* sandboxed SCENARIO: allocates under a seccomp allow-list.
 * sandboxed exec PROGRAM [ARG]...: runs a program in which mprotect cannot make pages writable.
 * The status is 77 where there are no such filters. */
#include "../ruled.h"

enum { UNSUPPORTED = 77 };

#if defined __x86_64__ && defined __GLIBC__
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LOAD(member) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, member))
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)

static struct sock_filter allow_list[100] = {LOAD(nr)};
static unsigned short allow_list_length = 1;

static void install(struct sock_filter *filter, unsigned short length)
{
    struct sock_fprog program = {length, filter};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0)
        _exit(UNSUPPORTED);
}

static void allow(const unsigned *calls, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        allow_list[allow_list_length++] =
            (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, calls[i], 0, 1);
        allow_list[allow_list_length++] = (struct sock_filter)RETURN(SECCOMP_RET_ALLOW);
    }
}

static void name_the_call(int signal, siginfo_t *info, void *context)
{
    (void)signal;
    (void)context;
    fprintf(stderr, "forbidden system call %d\n", info->si_syscall);
    _exit(EXIT_FAILURE);
}

static void enter_sandbox(void)
{
    static const unsigned for_malloc[] = {SYS_brk,       SYS_mmap,         SYS_munmap,
                                          SYS_mremap,    SYS_futex,        SYS_mprotect,
                                          SYS_getrandom, SYS_clock_gettime};
    static const unsigned for_the_test[] = {SYS_write, SYS_exit_group};
    const struct sigaction action = {.sa_sigaction = name_the_call, .sa_flags = SA_SIGINFO};
    REQUIRE(sigaction(SIGSYS, &action, NULL) == 0);
    allow(for_malloc, COUNT_OF(for_malloc));
    allow(for_the_test, COUNT_OF(for_the_test));
    allow_list[allow_list_length++] = (struct sock_filter)RETURN(SECCOMP_RET_TRAP);
    install(allow_list, allow_list_length);
}

static void *work(void *unused)
{
    static const size_t sizes[] = {48, 3000, 40000, 600000, 5 * MIB, 300 * MIB};
    void *blocks[2000];
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        size_t count = min_size(COUNT_OF(blocks), 1 + 200 * MIB / sizes[i]);
        for (size_t j = 0; j < count; j++) {
            blocks[j] = ruled(j % 2 ? malloc(sizes[i]) : memalign(256, sizes[i]));
            *(char *)blocks[j] = 1;
        }
        for (size_t j = 0; j < count; j++)
            free(blocks[j]);
        free(ruled(calloc(1, sizes[i])));
    }
    char *growing = require_aligned(memalign(64, 1), 64);
    for (size_t size = 2; size <= 16 * MIB; size *= 2)
        growing = ruled(realloc(growing, size));
    for (size_t size = (size_t)1 << 47; size; size <<= 8)
        REQUIRE(!malloc(size) && !memalign(4096, size) && !realloc(growing, size));
    free(ruled(realloc(growing, 100)));
    return unused;
}

/* Its heap stays under 8 MiB, while it frees blocks of every kind, waits for decay and runs out. */
static void small_program(void)
{
    static const size_t sizes[] = {48, 3000, 40000, 140000, 600000, 3 * MIB};
    static void *blocks[3 * MIB / 48];
    allow((const unsigned[]){SYS_clock_nanosleep}, 1);
    enter_sandbox();
    for (size_t i = 0; i < 3 * COUNT_OF(sizes); i++) {
        size_t size = sizes[i % COUNT_OF(sizes)];
        for (size_t j = 0; j < 3 * MIB / size; j++)
            blocks[j] = memset(ruled(j % 2 ? malloc(size) : calloc(1, size)), 1, size);
        for (size_t j = 0; j < 3 * MIB / size; j++)
            free(blocks[j]);
    }
    char *growing = NULL;
    for (size_t size = 2; size <= 2 * MIB; size *= 2)
        growing = memset(ruled(realloc(growing, size)), 1, size);
    REQUIRE(!malloc((size_t)1 << 47));
    free(ruled(realloc(growing, 100)));
    for (size_t step = 0; step < 20; step++, usleep(100000))
        free(ruled(malloc(100)));
}

static void big_heap(void)
{
    allow((const unsigned[]){SYS_madvise}, 1);
    enter_sandbox();
    work(NULL);
    work(NULL);
}

static void madvise_is_refused(void)
{
    allow_list[allow_list_length++] =
        (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_madvise, 0, 1);
    allow_list[allow_list_length++] = (struct sock_filter)RETURN(SECCOMP_RET_ERRNO | EPERM);
    enter_sandbox();
    for (size_t round = 0; round < 3; round++) {
        void *blocks[100];
        for (size_t i = 0; i < COUNT_OF(blocks); i++) {
            REQUIRE(is_all_zero(blocks[i] = ruled(calloc(1, i * 20000)), i * 20000));
            memset(blocks[i], 1, i * 20000);
        }
        for (size_t i = 1; i < COUNT_OF(blocks); i++)
            free(blocks[i]);
    }
    work(NULL);
}

static void trim(void)
{
    allow((const unsigned[]){SYS_madvise}, 1);
    enter_sandbox();
    work(NULL);
    malloc_trim(0);
    work(NULL);
}

static void *work_and_leave_a_block(void *unused)
{
    work(unused);
    return ruled(malloc(100));
}

static void threads(void)
{
    /* The last four are for glibc's arenas, which count processors and read a setting. */
    static const unsigned calls[] = {SYS_madvise,      SYS_clone,          SYS_clone3,
                                     SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_set_robust_list,
                                     SYS_rseq,         SYS_exit,           SYS_sched_getaffinity,
                                     SYS_openat,       SYS_read,           SYS_close};
    allow(calls, COUNT_OF(calls));
    enter_sandbox();
    for (size_t round = 0; round < 2; round++) {
        pthread_t workers[3];
        for (size_t i = 0; i < COUNT_OF(workers); i++)
            REQUIRE(pthread_create(&workers[i], NULL, work_and_leave_a_block, NULL) == 0);
        for (size_t i = 0; i < COUNT_OF(workers); i++) {
            void *block = NULL;
            REQUIRE(pthread_join(workers[i], &block) == 0);
            free(block);
        }
        malloc_trim(0);
    }
}

static void exec_without_mprotect(char **command)
{
    struct sock_filter filter[] = {
        LOAD(nr),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mprotect, 0, 3),
        LOAD(args[2]),
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, PROT_WRITE, 0, 1),
        RETURN(SECCOMP_RET_ERRNO | EACCES),
        RETURN(SECCOMP_RET_ALLOW),
    };
    install(filter, COUNT_OF(filter));
    REQUIRE(execvp(command[0], command) == 0);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {{"small-program", small_program},
                                                {"big-heap", big_heap},
                                                {"madvise-is-refused", madvise_is_refused},
                                                {"trim", trim},
                                                {"threads", threads},
                                                {NULL, NULL}};
    if (argc > 2 && strcmp(argv[1], "exec") == 0)
        exec_without_mprotect(argv + 2);
    require_library();
    /* gcov would open files at exit. */
    _exit(run_scenario(scenarios, argc, argv));
}
#else
int main(void)
{
    return UNSUPPORTED;
}
#endif
