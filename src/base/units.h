/* Sizes for people to read. */
#pragma once

#include <stdint.h>

struct size_text {
    char text[24];
};

/* Such as "100 B", "4 KiB" or "1.5 MiB", whatever the locale. */
struct size_text size_in_units(uint64_t bytes);
