/* Explains a misaligned access, and what cures it. */
#pragma once

#include <signal.h>

void crash_explain_if_misaligned(pid_t thread, const siginfo_t *signal);
