/* struct aligned_stats as release 0.1.0 declared it. Never edit this file. It is a declaration and
 * not a table of offsets, so that it is right for every processor. */
#pragma once

#include <stdint.h>

struct released_tally {
    uint64_t calls;
    uint64_t bytes;
};

struct released_rule_stats {
    uint64_t alignment;
    uint64_t min_size;
    uint64_t raised;
    uint64_t padding_bytes;
};

struct released_stats {
    uint64_t size;
    const char *backend;
    struct released_tally total;
    uint64_t failures;
    uint64_t frees;
    uint64_t peak_resident_bytes;
    struct released_tally on_huge_pages;
    uint64_t huge_page_bytes_obtained;
    struct released_tally by_alignment[64];
    struct released_tally by_size[64];
    uint64_t entry_point_count;
    const char *entry_point_names[32];
    struct released_tally by_entry_point[32];
    uint64_t rule_count;
    struct released_rule_stats rules[16];
};
