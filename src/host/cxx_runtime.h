/* The host's C++ runtime, found by name when it is needed. The library does not depend on one. */
#pragma once

/* Runs the installed std::new_handler, or throws std::bad_alloc if there is none. `caller` is an
 * address in the code that called new. */
void cxx_handle_failed_new(const void *caller);

_Noreturn void cxx_throw_bad_alloc(const void *caller);

/* The runtime's own definition of a symbol, even if we define it too. NULL if there is none. */
void *cxx_runtime_definition(const char *mangled_name);
