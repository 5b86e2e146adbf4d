#include "base/units.h"

#include <stdio.h>

struct size_text size_in_units(uint64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    unsigned unit = bytes < 1024 ? 0 : (63U - (unsigned)__builtin_clzll(bytes)) / 10;
    uint64_t rest = bytes & ((UINT64_C(1) << (10 * unit)) - 1);
    unsigned whole = (unsigned)(bytes >> (10 * unit));
    struct size_text size;
    if (rest == 0)
        snprintf(size.text, sizeof size.text, "%u %s", whole, units[unit]);
    else
        snprintf(size.text, sizeof size.text, "%u.%u %s", whole,
                 (unsigned)((rest * 10) >> (10 * unit)), units[unit]);
    return size;
}
