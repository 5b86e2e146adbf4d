/* The replaceable C++ operators: their mangled names, and who else defines them. */
#pragma once

#include "base/compiler.h"

#include <stdbool.h>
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
 * and the operators that call that one must then reach the replacement. */
#define OPERATOR(mangled_name) __asm__(mangled_name) EXPORT __attribute__((weak))

/* Each form, and its mangled name. */
#define FOR_EACH_OPERATOR(X)                                                                       \
    X(NEW_OBJECT, NEW)                                                                             \
    X(NEW_OBJECT_NOTHROW, NEW NOTHROW_T)                                                           \
    X(NEW_ALIGNED, NEW ALIGN_VAL_T)                                                                \
    X(NEW_ALIGNED_NOTHROW, NEW ALIGN_VAL_T NOTHROW_T)                                              \
    X(NEW_MANY, NEW_ARRAY)                                                                         \
    X(NEW_MANY_NOTHROW, NEW_ARRAY NOTHROW_T)                                                       \
    X(NEW_MANY_ALIGNED, NEW_ARRAY ALIGN_VAL_T)                                                     \
    X(NEW_MANY_ALIGNED_NOTHROW, NEW_ARRAY ALIGN_VAL_T NOTHROW_T)                                   \
    X(DELETE_OBJECT, DELETE)                                                                       \
    X(DELETE_SIZED, DELETE SIZE_T)                                                                 \
    X(DELETE_NOTHROW, DELETE NOTHROW_T)                                                            \
    X(DELETE_ALIGNED, DELETE ALIGN_VAL_T)                                                          \
    X(DELETE_SIZED_ALIGNED, DELETE SIZE_T ALIGN_VAL_T)                                             \
    X(DELETE_ALIGNED_NOTHROW, DELETE ALIGN_VAL_T NOTHROW_T)                                        \
    X(DELETE_MANY, DELETE_ARRAY)                                                                   \
    X(DELETE_MANY_SIZED, DELETE_ARRAY SIZE_T)                                                      \
    X(DELETE_MANY_NOTHROW, DELETE_ARRAY NOTHROW_T)                                                 \
    X(DELETE_MANY_ALIGNED, DELETE_ARRAY ALIGN_VAL_T)                                               \
    X(DELETE_MANY_SIZED_ALIGNED, DELETE_ARRAY SIZE_T ALIGN_VAL_T)                                  \
    X(DELETE_MANY_ALIGNED_NOTHROW, DELETE_ARRAY ALIGN_VAL_T NOTHROW_T)

#define AS_ENUMERATOR(form, mangled_name) form,
enum operator_form { FOR_EACH_OPERATOR(AS_ENUMERATOR) OPERATOR_FORMS };
#undef AS_ENUMERATOR

/* A library's own version of the form, which ours has displaced and must call; or NULL. */
void *operator_displaced(enum operator_form form);

/* True if the program and its libraries have replaced none of the forms. */
bool operators_are_all_ours(void);

/* In a process that has no C++ yet, removes our definitions. A plug-in then gets its own operators,
 * or its runtime's, which call malloc. */
void operators_withdraw_if_unused(void);
