/* Which rules name the object that holds a code address. An object has two names: the one that it
 * was loaded by, and that of the real file behind any links. */
#pragma once

#include "config/rules.h"

/* Call it before the others, if any rule has a library. */
void libraries_start(void);

/* Looks up the real file names of all loaded objects. That takes system calls, so do it while the
 * program is loading them: later, it may have entered a sandbox that forbids opening files. */
void libraries_learn_names(void);

/* False if no object holds the address, as with generated code. */
bool libraries_at(const void *address, rule_set *libraries);
