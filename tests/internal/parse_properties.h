#pragma once

#include "config/rules.h"

/* Aborts unless what must hold for any text holds for this one, in every setting. */
void check_parse_properties(const char *text);

/* Whether two rules with one alignment and different offsets match the same block. */
bool rules_can_tie(const struct rules *rules);
