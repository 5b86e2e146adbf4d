/* Maps glibc's malloc tuning parameters onto our heap. */
#pragma once

/* Applies --keep, the MALLOC_*_ variables and GLIBC_TUNABLES. */
void tuning_start(void);

/* mallopt. */
int tuning_set(int parameter, int value);
