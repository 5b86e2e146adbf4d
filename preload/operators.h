/* The mangled names of the replaceable C++ operators. */
#pragma once

#include "base/compiler.h"

#include <stddef.h>

#if __SIZEOF_SIZE_T__ == 8 || defined(__s390__)
#define SIZE_T "m"
#else
#define SIZE_T "j"
#endif
#define ALIGN_VAL_T "St11align_val_t"
#define NOTHROW_T "RKSt9nothrow_t"

#define NEW "_Znw" SIZE_T
#define NEW_ARRAY "_Zna" SIZE_T
#define DELETE "_ZdlPv"
#define DELETE_ARRAY "_ZdaPv"

/* Weak, so that no compiler inlines one operator into another: a program may replace any of them,
 * and the forms defined by that one must then reach the replacement. */
#define OPERATOR(mangled_name) __asm__(mangled_name) EXPORT __attribute__((weak))
