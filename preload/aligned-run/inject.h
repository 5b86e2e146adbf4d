/* Puts the library, and jemalloc if it is wanted, into LD_PRELOAD. */
#pragma once

#include "config/config.h"

void inject_library(const struct config *config);
