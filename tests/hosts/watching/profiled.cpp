// Holds 16 MiB by each kind of new, for the profiler to find.
#include <cstdio>
#include <string>
#include <unistd.h>
#include <vector>

struct alignas(128) Wide {
    char bytes[256];
};

namespace
{

void *volatile last;

__attribute__((noinline)) void hold_in_vectors()
{
    for (int i = 0; i < 4096; i++)
        last = new std::vector<char>(4096);
}

__attribute__((noinline)) void hold_wide()
{
    for (int i = 0; i < 65536; i++)
        last = new Wide;
}

template <int Length>
__attribute__((noinline)) void hold_strings()
{
    for (int i = 0; i < (16 << 20) / Length; i++)
        last = &(new std::string)->append(Length, 'x');
}

} // namespace

// With an argument, it prints its id and ends with its input.
int main(int count, char ** /*unused*/)
{
    hold_strings<4000>();
    hold_strings<8000>();
    hold_in_vectors();
    hold_wide();
    return count > 1 && dprintf(STDOUT_FILENO, "%d 0\n", getpid()) > 0 && getchar() != EOF;
}
