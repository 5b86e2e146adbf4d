/* Ready-made sources of memory for a growing arena. */
#pragma once

#include "aligned_arena.h"
#include "base/compiler.h"

extern HIDDEN const struct aligned_source locked_source;
extern HIDDEN const struct aligned_source huge_page_source;

/* What to ask this source for is a multiple of this. */
size_t source_unit(const struct aligned_source *source);

/* Says why one of ours last failed, the first time that an arena had to give up on it. */
void source_explain_refusal(const struct aligned_source *source, size_t size);
