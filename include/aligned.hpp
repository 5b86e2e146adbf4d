// libaligned: aligned storage for C++11 and later. SPDX-License-Identifier: MIT
//
// Everything takes its alignment as a template argument, and gives at least that of the type.
// When memory runs out, the new-handler is called and std::bad_alloc is thrown, as by new.
// Under -fno-exceptions, the program aborts instead.
#ifndef ALIGNED_HPP
#define ALIGNED_HPP

#include "aligned_arena.h"
#include "aligned_malloc.h"

#include <cstddef>
#include <cstdlib>
#include <limits>
#include <memory>
#include <new>
#include <type_traits>
#include <utility>
#if __cplusplus >= 201703L && defined(__has_include)
#if __has_include(<memory_resource>)
#include <memory_resource>
#define ALIGNED_HAS_MEMORY_RESOURCE 1
#endif
#endif

namespace aligned
{

namespace detail
{

template <typename Exception>
[[noreturn]] void fail()
{
#ifdef __cpp_exceptions
    throw Exception();
#else
    std::abort();
#endif
}

inline void *allocate_in(aligned_arena *arena, std::size_t align, std::size_t size)
{
    void *block = ::aligned_arena_malloc(arena, align, size > 0 ? size : 1);
    if (!block)
        fail<std::bad_alloc>();
    return block;
}

} // namespace detail

// For standard containers: std::vector<float, aligned::allocator<float, 64>>.
template <typename T, std::size_t Align = 64>
class allocator
{
    static_assert(Align != 0 && (Align & (Align - 1)) == 0, "Align must be a power of two");

public:
    using value_type = T;
    using is_always_equal = std::true_type;
    using propagate_on_container_move_assignment = std::true_type;

    template <typename U>
    struct rebind {
        using other = allocator<U, Align>;
    };

    allocator() noexcept = default;

    template <typename U>
    allocator(const allocator<U, Align> & /*other*/) noexcept
    {
    }

    T *allocate(std::size_t count) const
    {
        // NOLINTNEXTLINE(bugprone-sizeof-expression): T may be a pointer
        const std::size_t size = sizeof(T);
        if (count > std::numeric_limits<std::size_t>::max() / size)
            detail::fail<std::bad_array_new_length>();
        const std::size_t align = Align > alignof(T) ? Align : alignof(T);
        for (;;) {
            if (void *block = ::aligned_malloc(align, count > 0 ? count * size : 1))
                return static_cast<T *>(block);
            const std::new_handler handler = std::get_new_handler();
            if (!handler)
                detail::fail<std::bad_alloc>();
            handler();
        }
    }

    void deallocate(T *block, std::size_t /*count*/) const noexcept
    {
        ::aligned_free(block);
    }
};

template <typename T, typename U, std::size_t Align>
bool operator==(const allocator<T, Align> & /*a*/, const allocator<U, Align> & /*b*/) noexcept
{
    return true;
}

template <typename T, typename U, std::size_t Align>
bool operator!=(const allocator<T, Align> & /*a*/, const allocator<U, Align> & /*b*/) noexcept
{
    return false;
}

namespace detail
{

// A pointer to a base class may point into the middle of the block, so find the block's start.
template <typename T>
void *block_of(T *object, std::true_type /*polymorphic*/) noexcept
{
    return const_cast<void *>(dynamic_cast<const volatile void *>(object));
}

template <typename T>
void *block_of(T *object, std::false_type /*polymorphic*/) noexcept
{
    return const_cast<void *>(static_cast<const volatile void *>(object));
}

template <typename T>
void destroy(T &object) noexcept
{
    object.~T();
}

template <typename T, std::size_t Count>
void destroy(T (&elements)[Count]) noexcept
{
    for (std::size_t left = Count; left > 0; left--)
        detail::destroy(elements[left - 1]);
}

// Frees the storage if a constructor throws.
struct free_block {
    void operator()(void *block) const noexcept
    {
        ::aligned_free(block);
    }
};

template <typename T, std::size_t Align>
void *storage_for(std::size_t count)
{
    return allocator<typename std::remove_cv<T>::type, Align>().allocate(count);
}

} // namespace detail

template <typename T>
struct deleter {
    deleter() noexcept = default;

    template <typename Derived, typename = typename std::enable_if<
                                    std::is_convertible<Derived *, T *>::value &&
                                    (std::has_virtual_destructor<T>::value ||
                                     std::is_same<const Derived, const T>::value)>::type>
    deleter(const deleter<Derived> & /*other*/) noexcept
    {
    }

    void operator()(T *object) const noexcept
    {
        void *block = detail::block_of(object, std::is_polymorphic<T>());
        if (object)
            object->~T();
        ::aligned_free(block);
    }
};

// This deleter stores the number of elements. To transfer an array, move the unique_ptr:
// release() and reset(pointer) would not transfer that number.
template <typename T>
class deleter<T[]>
{
public:
    deleter() noexcept = default;

    explicit deleter(std::size_t count) noexcept : count_(count)
    {
    }

    // How many elements the array has.
    std::size_t size() const noexcept
    {
        return count_;
    }

    void operator()(T *elements) const noexcept
    {
        for (std::size_t left = count_; left > 0; left--)
            detail::destroy(elements[left - 1]);
        ::aligned_free(detail::block_of(elements, std::false_type()));
    }

private:
    std::size_t count_ = 0;
};

template <typename T>
using unique_ptr = std::unique_ptr<T, deleter<T>>;

// One object: aligned::make_unique<Matrix, 32>(arguments...).
template <typename T, std::size_t Align = 64, typename... Arguments>
typename std::enable_if<!std::is_array<T>::value, unique_ptr<T>>::type
make_unique(Arguments &&...arguments)
{
    std::unique_ptr<void, detail::free_block> storage(detail::storage_for<T, Align>(1));
    unique_ptr<T> object(::new (storage.get()) T(std::forward<Arguments>(arguments)...));
    static_cast<void>(storage.release());
    return object;
}

// An array of value-initialised elements: aligned::make_unique<float[], 64>(count).
template <typename T, std::size_t Align = 64>
typename std::enable_if<std::is_array<T>::value && std::extent<T>::value == 0, unique_ptr<T>>::type
make_unique(std::size_t count)
{
    using element = typename std::remove_extent<T>::type;
    auto *elements = static_cast<element *>(detail::storage_for<element, Align>(count));
    // The deleter always knows how many elements have been constructed.
    unique_ptr<T> array(elements, deleter<T>(0));
    for (std::size_t built = 0; built < count; built++) {
        ::new (detail::block_of(elements + built, std::false_type())) element();
        array.get_deleter() = deleter<T>(built + 1);
    }
    return array;
}

// Like both forms of make_unique, but returns a shared_ptr. The reference counts get a block of
// their own: with std::allocate_shared they would come first, and misalign the object.
template <typename T, std::size_t Align = 64, typename... Arguments>
std::shared_ptr<T> make_shared(Arguments &&...arguments)
{
    return std::shared_ptr<T>(
        aligned::make_unique<T, Align>(std::forward<Arguments>(arguments)...));
}

// Puts a standard container's memory in an arena, which must outlive the container. Containers hold
// plain pointers, so other processes cannot use them. The new-handler is not called: it cannot give
// an arena more room.
template <typename T, std::size_t Align = 64>
class arena_allocator
{
    static_assert(Align != 0 && (Align & (Align - 1)) == 0, "Align must be a power of two");

public:
    using value_type = T;
    using propagate_on_container_move_assignment = std::true_type;
    using propagate_on_container_swap = std::true_type;

    template <typename U>
    struct rebind {
        using other = arena_allocator<U, Align>;
    };

    arena_allocator(aligned_arena *arena) noexcept : arena_(arena)
    {
    }

    template <typename U>
    arena_allocator(const arena_allocator<U, Align> &other) noexcept : arena_(other.arena())
    {
    }

    aligned_arena *arena() const noexcept
    {
        return arena_;
    }

    T *allocate(std::size_t count) const
    {
        // NOLINTNEXTLINE(bugprone-sizeof-expression): T may be a pointer
        const std::size_t size = sizeof(T);
        if (count > std::numeric_limits<std::size_t>::max() / size)
            detail::fail<std::bad_array_new_length>();
        return static_cast<T *>(
            detail::allocate_in(arena_, Align > alignof(T) ? Align : alignof(T), count * size));
    }

    void deallocate(T *block, std::size_t /*count*/) const noexcept
    {
        ::aligned_arena_free(arena_, block);
    }

private:
    aligned_arena *arena_;
};

template <typename T, typename U, std::size_t Align>
bool operator==(const arena_allocator<T, Align> &a, const arena_allocator<U, Align> &b) noexcept
{
    return a.arena() == b.arena();
}

template <typename T, typename U, std::size_t Align>
bool operator!=(const arena_allocator<T, Align> &a, const arena_allocator<U, Align> &b) noexcept
{
    return !(a == b);
}

#ifdef ALIGNED_HAS_MEMORY_RESOURCE
// An arena for std::pmr containers. Every block gets at least `align`, a power of two. It does not
// own the arena.
class arena_resource final : public std::pmr::memory_resource
{
public:
    explicit arena_resource(aligned_arena *arena = ::aligned_arena_main(),
                            std::size_t align = 64) noexcept
        : arena_(arena), align_(align)
    {
    }

    aligned_arena *arena() const noexcept
    {
        return arena_;
    }

private:
    void *do_allocate(std::size_t size, std::size_t align) override
    {
        return detail::allocate_in(arena_, align > align_ ? align : align_, size);
    }

    void do_deallocate(void *block, std::size_t /*size*/, std::size_t /*align*/) override
    {
        ::aligned_arena_free(arena_, block);
    }

    bool do_is_equal(const std::pmr::memory_resource &other) const noexcept override
    {
#ifdef __cpp_rtti
        const auto *resource = dynamic_cast<const arena_resource *>(&other);
        return resource && resource->arena_ == arena_ && resource->align_ == align_;
#else
        return this == &other;
#endif
    }

    aligned_arena *arena_;
    std::size_t align_;
};
#endif

} // namespace aligned

#endif
