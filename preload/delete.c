/* The twelve forms of operator delete. Each calls the form that the C++ standard defines it by. */
#include "dispatch/fast.h"
#include "operators.h"

#include <stdlib.h>

void delete_object(void *block) OPERATOR(DELETE);
void delete_sized(void *block, size_t size) OPERATOR(DELETE SIZE_T);
void delete_nothrow(void *block, const void *tag) OPERATOR(DELETE NOTHROW_T);
void delete_aligned(void *block, size_t align) OPERATOR(DELETE ALIGN_VAL_T);
void delete_sized_aligned(void *block, size_t size, size_t align)
    OPERATOR(DELETE SIZE_T ALIGN_VAL_T);
void delete_aligned_nothrow(void *block, size_t align, const void *tag)
    OPERATOR(DELETE ALIGN_VAL_T NOTHROW_T);
void delete_array(void *block) OPERATOR(DELETE_ARRAY);
void delete_array_sized(void *block, size_t size) OPERATOR(DELETE_ARRAY SIZE_T);
void delete_array_nothrow(void *block, const void *tag) OPERATOR(DELETE_ARRAY NOTHROW_T);
void delete_array_aligned(void *block, size_t align) OPERATOR(DELETE_ARRAY ALIGN_VAL_T);
void delete_array_sized_aligned(void *block, size_t size, size_t align)
    OPERATOR(DELETE_ARRAY SIZE_T ALIGN_VAL_T);
void delete_array_aligned_nothrow(void *block, size_t align, const void *tag)
    OPERATOR(DELETE_ARRAY ALIGN_VAL_T NOTHROW_T);

static void check(void *block, size_t align)
{
    dispatch_check_sized_free(block, (struct sized_free){.is_delete = true, .align = align});
}

static void check_sized(void *block, size_t size, size_t align)
{
    dispatch_check_sized_free(block, (struct sized_free){true, true, size, align});
}

void delete_object(void *block)
{
    check(block, 0);
    free(block);
}

void delete_sized(void *block, size_t size)
{
    check_sized(block, size, 0);
    delete_object(block);
}

void delete_nothrow(void *block, const void *tag)
{
    (void)tag;
    delete_object(block);
}

void delete_aligned(void *block, size_t align)
{
    check(block, align);
    free(block);
}

void delete_sized_aligned(void *block, size_t size, size_t align)
{
    check_sized(block, size, align);
    delete_aligned(block, align);
}

void delete_aligned_nothrow(void *block, size_t align, const void *tag)
{
    (void)tag;
    delete_aligned(block, align);
}

void delete_array(void *block)
{
    delete_object(block);
}

void delete_array_sized(void *block, size_t size)
{
    check_sized(block, size, 0);
    delete_array(block);
}

void delete_array_nothrow(void *block, const void *tag)
{
    (void)tag;
    delete_array(block);
}

void delete_array_aligned(void *block, size_t align)
{
    delete_aligned(block, align);
}

void delete_array_sized_aligned(void *block, size_t size, size_t align)
{
    check_sized(block, size, align);
    delete_array_aligned(block, align);
}

void delete_array_aligned_nothrow(void *block, size_t align, const void *tag)
{
    (void)tag;
    delete_array_aligned(block, align);
}
