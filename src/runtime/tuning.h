/* glibc's ways to tune malloc, with what they can mean for our heap. */
#pragma once

/* Applies --keep, the MALLOC_*_ variables and GLIBC_TUNABLES. */
void tuning_start(void);

/* mallopt. */
int tuning_set(int parameter, int value);
