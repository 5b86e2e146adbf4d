/* locked before|after MIB: calls mlockall before or after it allocates a buffer and some small
 * blocks. Prints whether the library is there, and the KiB that are locked. Root becomes an
 * ordinary user first if AS_NOBODY is set. */
#include "ruled.h"

#include <sys/mman.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    static void *blocks[301];
    REQUIRE(argc == 3);
    bool before = strcmp(argv[1], "before") == 0;
    size_t size = strtoul(argv[2], NULL, 10) * MIB;
    if (getenv("AS_NOBODY") && getuid() == 0)
        REQUIRE(setuid(65534) == 0);
    if (before)
        REQUIRE(mlockall(MCL_CURRENT | MCL_FUTURE) == 0);
    REQUIRE(posix_memalign(&blocks[0], 64, size) == 0);
    for (size_t i = 1; i < COUNT_OF(blocks); i++)
        blocks[i] = ruled(malloc((size_t)100 << i % 3));
    if (!before)
        REQUIRE(mlockall(MCL_CURRENT | MCL_FUTURE) == 0);
    printf("%s %zu\n", probe_is_injected() ? "injected" : "bare",
           probe_proc_size("/proc/self/status", "VmLck:") / KIB);
    fflush(stdout);
    /* The new user could not write gcov's files. */
    _exit(EXIT_SUCCESS);
}
