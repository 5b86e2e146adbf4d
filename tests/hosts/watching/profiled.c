/* profiled SCENARIO [ARGUMENT]: holds memory for the profiler to find. With LIBRARY, it is a
 * plug-in that leaks. Each function whose name starts with hold_ keeps HELD bytes. */
#include "../host.h"

#include <dlfcn.h>
#include <malloc.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#define HELD (16 * MIB)
#define APART __attribute__((noinline, used))

/* Keeps HELD bytes in blocks of that size. Beside each, an equal block comes and goes. */
#define HOLDER(name, size, call)                                                                   \
    static APART void name(void)                                                                   \
    {                                                                                              \
        for (size_t held = 0; held < HELD; held += (size)) {                                       \
            REQUIRE(call);                                                                         \
            churn(size);                                                                           \
        }                                                                                          \
    }

static APART void churn(size_t size)
{
    free(require_aligned(malloc(size), 16));
}

HOLDER(hold_by_malloc, 200, malloc(200)) /* the leak */

#ifdef LIBRARY

void plugin_leak(void);
void plugin_leak(void)
{
    hold_by_malloc();
    REQUIRE(opaque(1));
}

#else

static char **arguments;

static void *grown_in_steps(size_t size)
{
    char *block = NULL;
    for (size_t reached = 0; reached < size; reached += 100) {
        block = require_aligned(realloc(block, reached + 100), 16);
        REQUIRE(reached == 0 || (block[0] == 1 && block[reached - 1] == 1));
        memset(block + reached, 1, 100);
    }
    return block;
}

static void *by_posix_memalign(size_t align, size_t size)
{
    void *block = NULL;
    return posix_memalign(&block, align, size) == 0 ? require_aligned(block, align) : NULL;
}

HOLDER(hold_by_calloc, 48, calloc(2, 24))
HOLDER(hold_medium, 40000, malloc(40000))
HOLDER(hold_large, MIB, malloc(MIB))
HOLDER(hold_by_growing, 5000, grown_in_steps(5000))
HOLDER(hold_by_shrinking, 300, realloc(malloc(3000), 300))
HOLDER(hold_by_memalign, 640, require_aligned(memalign(64, 640), 64))
HOLDER(hold_with_padding, KIB, by_posix_memalign(4 * KIB, KIB))
HOLDER(hold_in_thread, 100, malloc(100))
HOLDER(hold_before_the_peak_only, 1000, malloc(1000))

static void *in_thread(void *unused)
{
    hold_in_thread();
    return unused;
}

static void every_way(void)
{
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, in_thread, NULL) == 0);
    hold_by_malloc();
    hold_by_calloc();
    hold_medium();
    hold_large();
    hold_by_growing();
    hold_by_shrinking();
    hold_by_memalign();
    hold_with_padding();
    REQUIRE(pthread_join(thread, NULL) == 0);
}

static void small_steps(void)
{
    size_t step = strtoul(arguments[2], NULL, 10);
    size_t final = strtoul(arguments[3], NULL, 10);
    for (size_t held = 0; held < 4 * HELD; held += final) {
        void *block = NULL;
        for (size_t size = step; size <= final; size += step)
            block = require_aligned(realloc(block, size), 16);
    }
}

static void in_child(void)
{
    hold_by_calloc();
    pid_t child = fork();
    if (child == 0) {
        hold_by_malloc();
        _exit(EXIT_SUCCESS);
    }
    require_success(child);
}

static void in_plugin(void)
{
    for (char **name = arguments + 2; *name; name++) {
        void *plugin = dlopen(*name, RTLD_NOW);
        void (*leak)(void) = dlsym(plugin, "plugin_leak");
        REQUIRE(leak);
        leak();
        dlclose(plugin);
    }
}

static APART void peak_for_a_moment(void)
{
    static void *blocks[2 * HELD / KIB];
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        blocks[i] = malloc(KIB);
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        free(blocks[i]);
}

static void killed_after_peak(void)
{
    hold_before_the_peak_only();
    peak_for_a_moment();
    hold_by_malloc();
    raise(SIGKILL);
}

/* ---- Stacks that cannot be walked to their ends ---- */

static void on_signal(int signal)
{
    (void)signal;
    hold_by_calloc();
}

static void from_generated_code(void (*function)(void))
{
#ifdef __x86_64__
    /* push $-1; call *%rdi; pop %rax; ret */
    static const unsigned char code[] = {0x6a, 0xff, 0xff, 0xd7, 0x58, 0xc3};
    void *page =
        mmap(NULL, 4 * KIB, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(page != MAP_FAILED);
    ((void (*)(void (*)(void)))memcpy(page, code, sizeof code))(function);
#else
    function();
#endif
}

static void odd_stacks(void)
{
    enum { SIZE = 64 * KIB };
    char *stacks = mmap(NULL, 4 * (size_t)SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *second = stacks + 2 * (size_t)SIZE;
    REQUIRE(mprotect(stacks, SIZE, PROT_READ | PROT_WRITE) == 0 &&
            mprotect(second, SIZE, PROT_READ | PROT_WRITE) == 0);
    REQUIRE(sigaltstack(&(stack_t){.ss_sp = second, .ss_size = SIZE}, NULL) == 0);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
    from_generated_code(hold_medium);

    ucontext_t home;
    ucontext_t fiber;
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stacks, .ss_size = SIZE};
    fiber.uc_link = &home;
    makecontext(&fiber, hold_by_malloc, 0);
    swapcontext(&home, &fiber);
}

/* Each path through the two calls is a stack of its own. */
// NOLINTNEXTLINE(misc-no-recursion)
static APART size_t branch(unsigned depth)
{
    return depth == 0 ? (size_t)(malloc(40) != NULL)
                      : opaque(branch(depth - 1)) + opaque(branch(depth - 1)) +
                            opaque(branch(depth - 1)) + opaque(branch(depth - 1));
}

static void too_many_stacks(void)
{
    REQUIRE(branch(9) > 0);
}

/* The parent makes new stacks while each child is copying its table. */
static void many_children(void)
{
    for (unsigned i = 0; i < 200; i++) {
        if (fork() == 0) {
            alarm(20);
            _exit(branch(3 + i % 3) == 0);
        }
        REQUIRE(branch(3 + i % 3) > 0);
        int status = -1;
        REQUIRE(wait(&status) > 0 && status == 0);
    }
}

/* ---- Processes to look at. Each prints its id, and ends with its input. ---- */

static bool wait_for_end(int milliseconds)
{
    static bool has_printed;
    if (!has_printed)
        has_printed = dprintf(STDOUT_FILENO, "%d 0\n", getpid()) > 0;
    return poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, milliseconds) > 0;
}

static void idle(void)
{
    hold_by_malloc();
    wait_for_end(-1);
}

static APART void keep_replacing(void **blocks, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        REQUIRE(!blocks[i] ||
                (malloc_usable_size(blocks[i]) >= KIB && pattern_holds(blocks[i], 16, 1)));
        free(blocks[i]);
        blocks[i] = require_aligned(malloc(KIB), 16); /* the cache */
        pattern_write(blocks[i], 16, 1);
        churn(KIB);
    }
}

static void busy(void)
{
    static void *blocks[200 * MIB / KIB];
    while (!wait_for_end(50))
        keep_replacing(blocks, COUNT_OF(blocks));
}

static APART void leak_a_little(void)
{
    for (size_t i = 0; i < 100; i++)
        memset(require_aligned(malloc(KIB), 16), 1, KIB);
}

/* For each byte that it leaks by malloc, it maps three. */
static void leaking(void)
{
    hold_by_malloc();
    while (!wait_for_end(10)) {
        leak_a_little();
        REQUIRE(mmap(NULL, 300 * KIB, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0) != MAP_FAILED);
    }
}

static void master(void)
{
    pid_t worker = fork();
    if (worker == 0) {
        hold_by_malloc();
        dprintf(STDOUT_FILENO, "%d %d\n", getppid(), getpid());
        _exit(getchar() != EOF);
    }
    require_success(worker);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"every-way", every_way},
        {"in-child", in_child},
        {"in-plugin", in_plugin},
        {"killed-after-peak", killed_after_peak},
        {"odd-stacks", odd_stacks},
        {"too-many-stacks", too_many_stacks},
        {"many-children", many_children},
        {"small-steps", small_steps},
        {"leaking", leaking},
        {"master", master},
        {"idle", idle},
        {"busy", busy},
        {NULL, NULL},
    };
    arguments = argv;
    REQUIRE(probe_is_injected());
    return run_scenario(scenarios, argc, argv);
}

#endif
