# Included by the top Makefile.am.

TEST_EXTENSIONS = .test
TEST_LOG_DRIVER = env AM_TAP_AWK='$(AWK)' $(SHELL) $(srcdir)/build-aux/tap-driver.sh
AM_TESTS_ENVIRONMENT = export MAKE='$(MAKE)';

# Each list starts with its slowest scripts, so that make -j ends with short ones.
library_tests = tests/scripts/hosts.test tests/scripts/keep.test tests/scripts/suites.test \
	tests/scripts/model.test tests/scripts/internal.test \
	tests/scripts/variables.test tests/scripts/allocators.test tests/scripts/bad_frees.test \
	tests/scripts/kernel_state.test tests/scripts/libc_names.test tests/scripts/meters.test \
	tests/scripts/preloads.test tests/scripts/exports.test
library_tests += tests/scripts/examples.test tests/scripts/linking.test tests/scripts/checkers.test
library_tests += tests/scripts/arenas.test
launcher_tests = tests/scripts/diagnose.test tests/scripts/programs.test tests/scripts/suggest.test \
	tests/scripts/launcher.test tests/scripts/direct_io.test \
	tests/scripts/install.test tests/scripts/inspection.test tests/scripts/report.test \
	tests/scripts/backend_file.test
library_tests += tests/scripts/archive.test tests/scripts/rules.test
launcher_tests += tests/scripts/profile.test tests/scripts/names.test
launcher_tests += tests/scripts/stats.test tests/scripts/report_tree.test tests/scripts/rust.test

# The scripts compile some of the hosts themselves, each in several ways.
EXTRA_DIST += $(library_tests) $(launcher_tests) tests/support/tap.bash tests/support/peers.bash \
	tests/support/traced.bash tests/support/running.bash tests/exports tests/hosts/ruled.h \
	tests/hosts/backends/private_api.c tests/hosts/backends/odd_malloc.c \
	tests/hosts/cxx/static_runtime.cpp tests/hosts/rules/direct_io.py \
	tests/hosts/diagnose/misaligned.c tests/hosts/diagnose/misaligned.rs \
	tests/hosts/diagnose/faults.c tests/hosts/diagnose/mistakes.cpp tests/hosts/diagnose/eigen.cpp \
	tests/hosts/linking/header.c tests/hosts/linking/system_headers.h \
	tests/hosts/linking/archived.c tests/hosts/linking/archived_new.cpp \
	tests/hosts/linking/namesake.c tests/hosts/linking/pools.c tests/hosts/linking/checked.c \
	tests/hosts/watching/profiled.c tests/hosts/watching/profiled.cpp

if HAVE_CHECK
TESTS = $(library_tests)
if BUILD_LAUNCHER
TESTS += $(launcher_tests)
endif

# -fno-builtin: the compiler must neither drop allocations nor assume their alignment.
test_cflags = $(AM_CFLAGS) -fno-builtin -I$(srcdir)/tests
test_cxxflags = $(AM_CXXFLAGS) -std=c++17 -fsized-deallocation -fno-builtin -I$(srcdir)/tests
# Real programs, not libtool's wrapper scripts: those would be what gets injected.
test_ldflags = -no-install
# libtool makes a library shared only if it has somewhere to be installed.
test_library_ldflags = -avoid-version -rpath /nowhere

check_LTLIBRARIES = tests/libprobe.la tests/libsuite.la tests/hosts/libneighbour.la
tests_libprobe_la_SOURCES = tests/support/probe.c tests/support/probe.h tests/hosts/host.h
tests_libprobe_la_CFLAGS = $(test_cflags)
tests_libsuite_la_SOURCES = tests/support/suite.c tests/support/suite.h
tests_libsuite_la_CFLAGS = $(test_cflags) $(CHECK_CFLAGS)
tests_libsuite_la_LIBADD = tests/libprobe.la

# ---- Check suites ----

check_PROGRAMS = tests/suites/run
tests_suites_run_SOURCES = tests/suites/api.c tests/suites/backend.c tests/suites/memory.c \
	tests/suites/minimum.c tests/suites/misuse.c tests/suites/standard.c \
	tests/suites/exact.c tests/suites/huge.c tests/suites/rules.c tests/suites/stats.c
tests_suites_run_CFLAGS = $(test_cflags) $(CHECK_CFLAGS)
tests_suites_run_LDFLAGS = $(test_ldflags)
tests_suites_run_LDADD = tests/libsuite.la libaligned.la $(CHECK_LIBS)

# ---- The examples ----

check_PROGRAMS += docs/examples/direct_io_locked docs/examples/shared_arena
docs_examples_direct_io_locked_LDFLAGS = $(test_ldflags)
docs_examples_direct_io_locked_LDADD = libaligned.la
docs_examples_shared_arena_LDFLAGS = $(test_ldflags)
docs_examples_shared_arena_LDADD = libaligned.la

# ---- The model ----

model_sources = tests/model/calls.c tests/model/calls.h tests/model/model.c tests/model/model.h \
	tests/model/shadow.c tests/model/shadow.h

check_PROGRAMS += tests/model/run
tests_model_run_SOURCES = tests/model/main.c $(model_sources)
tests_model_run_CFLAGS = $(test_cflags)
tests_model_run_LDFLAGS = $(test_ldflags)
tests_model_run_LDADD = tests/libprobe.la libaligned.la

# ---- The internal library: the entry points under other names, in a world that can fail ----

renamed_cflags = $(test_cflags) -DCHECK_INVARIANTS -include $(srcdir)/tests/internal/renamed.h
world_sources = tests/internal/checker.c tests/internal/checker.h \
	tests/internal/test_backend.c tests/internal/world.c tests/internal/world.h
world_ldflags = -Wl,--wrap=backend_select,--wrap=getpagesize,--wrap=mmap,--wrap=madvise \
	-Wl,--wrap=munmap,--wrap=mremap,--wrap=metadata_allocate,--wrap=metadata_free \
	-Wl,--wrap=clock_gettime

check_LTLIBRARIES += tests/libinternal.la
tests_libinternal_la_SOURCES = tests/internal/renamed.h tests/internal/no_host.c $(preload_sources) \
	$(api_sources) $(backend_sources) $(heap_sources) $(model_sources) $(world_sources)
tests_libinternal_la_CFLAGS = $(renamed_cflags)
tests_libinternal_la_LIBADD = libcore.la

check_PROGRAMS += tests/internal/model tests/internal/run
tests_internal_model_SOURCES = tests/model/main.c
tests_internal_model_CFLAGS = $(renamed_cflags)
tests_internal_model_LDFLAGS = $(world_ldflags)
tests_internal_model_LDADD = tests/libinternal.la tests/libprobe.la

check_PROGRAMS += tests/internal/contract
tests_internal_contract_CFLAGS = $(renamed_cflags)
tests_internal_contract_LDFLAGS = $(world_ldflags)
tests_internal_contract_LDADD = tests/libinternal.la tests/libprobe.la

check_PROGRAMS += tests/internal/overrun
tests_internal_overrun_CFLAGS = $(renamed_cflags)
tests_internal_overrun_LDFLAGS = $(world_ldflags)
tests_internal_overrun_LDADD = tests/libinternal.la tests/libprobe.la

parse_sources = tests/internal/parse_properties.c tests/internal/parse_properties.h
tests_internal_run_SOURCES = tests/internal/failures.c tests/internal/odd_kernels.c \
	tests/internal/chance.c tests/internal/costs.c tests/internal/objects.c \
	tests/internal/page_map.c tests/internal/parse.c tests/internal/policy.c $(parse_sources)
tests_internal_run_CFLAGS = $(renamed_cflags) $(CHECK_CFLAGS)
tests_internal_run_LDFLAGS = $(world_ldflags)
tests_internal_run_LDADD = tests/libinternal.la tests/libsuite.la $(CHECK_LIBS)

# These need clang, and -fsanitize=fuzzer-no-link in CFLAGS.
EXTRA_PROGRAMS += tests/internal/fuzz_model tests/internal/fuzz_parse
tests_internal_fuzz_model_CFLAGS = $(renamed_cflags)
tests_internal_fuzz_model_LDFLAGS = $(world_ldflags) -fsanitize=fuzzer
tests_internal_fuzz_model_LDADD = tests/libinternal.la tests/libprobe.la
tests_internal_fuzz_parse_SOURCES = tests/internal/fuzz_parse.c $(parse_sources)
tests_internal_fuzz_parse_CFLAGS = $(test_cflags)
tests_internal_fuzz_parse_LDFLAGS = -fsanitize=fuzzer
tests_internal_fuzz_parse_LDADD = libcore.la

# ---- Arenas ----

check_PROGRAMS += tests/suites/arenas
tests_suites_arenas_SOURCES = tests/suites/addblock.c tests/suites/arena_deaths.c \
	tests/suites/arena_fixed.c tests/suites/arena_format.c tests/suites/arena_frees.c \
	tests/suites/arena_growing.c tests/suites/arena_misuse.c tests/suites/arena_shared.c \
	tests/support/arenas.c tests/support/arenas.h
tests_suites_arenas_CFLAGS = $(test_cflags) $(CHECK_CFLAGS)
tests_suites_arenas_LDFLAGS = $(test_ldflags)
tests_suites_arenas_LDADD = tests/libsuite.la libaligned.la $(CHECK_LIBS)

check_PROGRAMS += tests/model/arenas tests/internal/arena_model
tests_model_arenas_CFLAGS = $(test_cflags)
tests_model_arenas_LDFLAGS = $(test_ldflags)
tests_model_arenas_LDADD = tests/libprobe.la libaligned.la
tests_internal_arena_model_SOURCES = tests/model/arenas.c
tests_internal_arena_model_CFLAGS = $(renamed_cflags)
tests_internal_arena_model_LDFLAGS = $(world_ldflags)
tests_internal_arena_model_LDADD = tests/libinternal.la tests/libprobe.la

check_PROGRAMS += tests/hosts/arena_system
tests_hosts_arena_system_SOURCES = tests/hosts/arenas/arena_system.c
tests_hosts_arena_system_CFLAGS = $(test_cflags)
tests_hosts_arena_system_LDFLAGS = $(test_ldflags)
tests_hosts_arena_system_LDADD = tests/libprobe.la libaligned.la

check_LTLIBRARIES += tests/hosts/libarena_library.la
tests_hosts_libarena_library_la_SOURCES = tests/hosts/arenas/arena_library.c
tests_hosts_libarena_library_la_CFLAGS = $(test_cflags)
tests_hosts_libarena_library_la_LDFLAGS = $(test_library_ldflags)
tests_hosts_libarena_library_la_LIBADD = tests/libprobe.la libaligned.la

# arenas.test compiles these, each in several ways.
EXTRA_DIST += tests/hosts/arenas/arena_classes.cpp tests/hosts/arenas/arena_header.c tests/hosts/arenas/arena_user.c \
	tests/hosts/arenas/macro_alone.c

# ---- Unmodified programs ----

tests_hosts_libneighbour_la_SOURCES = tests/hosts/process/neighbour.c tests/hosts/process/neighbour.h
tests_hosts_libneighbour_la_CFLAGS = $(test_cflags)
tests_hosts_libneighbour_la_LDFLAGS = $(test_library_ldflags)

check_PROGRAMS += tests/hosts/describe tests/hosts/lifecycle tests/hosts/loader
check_PROGRAMS += tests/hosts/direct_io tests/hosts/reported tests/hosts/soak
check_PROGRAMS += tests/hosts/forks
tests_hosts_forks_SOURCES = tests/hosts/process/forks.c
tests_hosts_forks_CFLAGS = $(test_cflags)
tests_hosts_forks_LDADD = tests/libprobe.la
tests_hosts_soak_SOURCES = tests/hosts/memory/soak.c
tests_hosts_soak_CFLAGS = $(test_cflags)
tests_hosts_soak_LDADD = tests/libprobe.la
tests_hosts_direct_io_SOURCES = tests/hosts/rules/direct_io.c
tests_hosts_direct_io_CFLAGS = $(test_cflags)
tests_hosts_direct_io_LDADD = tests/libprobe.la
tests_hosts_reported_SOURCES = tests/hosts/watching/reported.c
tests_hosts_reported_CFLAGS = $(test_cflags)
tests_hosts_reported_LDADD = tests/libprobe.la
tests_hosts_describe_SOURCES = tests/hosts/backends/describe.c
tests_hosts_describe_CFLAGS = $(test_cflags)
tests_hosts_describe_LDADD = tests/libprobe.la
tests_hosts_lifecycle_SOURCES = tests/hosts/process/lifecycle.c
tests_hosts_lifecycle_CFLAGS = $(test_cflags)
tests_hosts_lifecycle_LDFLAGS = $(test_ldflags)
tests_hosts_lifecycle_LDADD = tests/libprobe.la tests/hosts/libneighbour.la
tests_hosts_loader_SOURCES = tests/hosts/process/loader.c
tests_hosts_loader_CFLAGS = $(test_cflags)
tests_hosts_loader_LDADD = tests/libprobe.la

if HAVE_CXX
check_LTLIBRARIES += tests/hosts/plugin.la
tests_hosts_plugin_la_SOURCES = tests/hosts/cxx/operators.cpp
tests_hosts_plugin_la_CXXFLAGS = $(test_cxxflags)
tests_hosts_plugin_la_LDFLAGS = $(test_library_ldflags) -module
tests_hosts_plugin_la_LIBADD = tests/libprobe.la

check_PROGRAMS += tests/hosts/operators tests/hosts/own_new
tests_hosts_operators_SOURCES = tests/hosts/cxx/operators.cpp
tests_hosts_operators_CXXFLAGS = $(test_cxxflags)
tests_hosts_operators_LDADD = tests/libprobe.la
tests_hosts_own_new_SOURCES = tests/hosts/cxx/own_new.cpp
tests_hosts_own_new_CXXFLAGS = $(test_cxxflags)
tests_hosts_own_new_LDADD = tests/libprobe.la

check_PROGRAMS += tests/hosts/helpers
tests_hosts_helpers_SOURCES = tests/hosts/cxx/helpers.cpp
tests_hosts_helpers_CXXFLAGS = $(test_cxxflags) -std=c++11
tests_hosts_helpers_LDFLAGS = $(test_ldflags)
tests_hosts_helpers_LDADD = tests/libprobe.la libaligned.la

if HAVE_JEMALLOC
check_PROGRAMS += tests/hosts/operators_on_jemalloc
tests_hosts_operators_on_jemalloc_SOURCES = tests/hosts/cxx/operators.cpp
tests_hosts_operators_on_jemalloc_CXXFLAGS = $(test_cxxflags)
tests_hosts_operators_on_jemalloc_LDADD = tests/libprobe.la -ljemalloc
endif
endif

# ---- Programs that lean on glibc or on another allocator, and mocks to run them with ----

check_LTLIBRARIES += tests/hosts/libdeep_plugin.la
tests_hosts_libdeep_plugin_la_SOURCES = tests/hosts/backends/deep_plugin.c
tests_hosts_libdeep_plugin_la_CFLAGS = $(test_cflags)
tests_hosts_libdeep_plugin_la_LDFLAGS = $(test_library_ldflags)

check_LTLIBRARIES += tests/hosts/libwrapper_next.la
tests_hosts_libwrapper_next_la_SOURCES = tests/hosts/backends/wrapper.c
tests_hosts_libwrapper_next_la_CFLAGS = $(test_cflags)
tests_hosts_libwrapper_next_la_LDFLAGS = $(test_library_ldflags)

check_LTLIBRARIES += tests/hosts/libwrapper_alias.la
tests_hosts_libwrapper_alias_la_SOURCES = tests/hosts/backends/wrapper.c
tests_hosts_libwrapper_alias_la_CFLAGS = $(test_cflags) -DBY_ALIAS
tests_hosts_libwrapper_alias_la_LDFLAGS = $(test_library_ldflags)

check_LTLIBRARIES += tests/hosts/libtoy_malloc.la
tests_hosts_libtoy_malloc_la_SOURCES = tests/hosts/backends/toy_malloc.c
tests_hosts_libtoy_malloc_la_CFLAGS = $(test_cflags)
tests_hosts_libtoy_malloc_la_LDFLAGS = $(test_library_ldflags)

check_LTLIBRARIES += tests/hosts/libtoy_minimal.la
tests_hosts_libtoy_minimal_la_SOURCES = tests/hosts/backends/toy_malloc.c
tests_hosts_libtoy_minimal_la_CFLAGS = $(test_cflags) -DMINIMAL
tests_hosts_libtoy_minimal_la_LDFLAGS = $(test_library_ldflags)

check_LTLIBRARIES += tests/hosts/libmeddler.la
tests_hosts_libmeddler_la_SOURCES = tests/hosts/backends/meddler.c
tests_hosts_libmeddler_la_CFLAGS = $(test_cflags)
tests_hosts_libmeddler_la_LDFLAGS = $(test_library_ldflags)
tests_hosts_libmeddler_la_LIBADD = tests/libprobe.la

check_LTLIBRARIES += tests/hosts/libstrict_free.la
tests_hosts_libstrict_free_la_SOURCES = tests/hosts/backends/strict_free.c
tests_hosts_libstrict_free_la_CFLAGS = $(test_cflags)
tests_hosts_libstrict_free_la_LDFLAGS = $(test_library_ldflags)

check_PROGRAMS += tests/hosts/allocators
tests_hosts_allocators_SOURCES = tests/hosts/backends/allocators.c
tests_hosts_allocators_CFLAGS = $(test_cflags)
tests_hosts_allocators_LDADD = tests/libprobe.la

every_call_sources = tests/hosts/rules/every_call.c tests/hosts/rules/every_call.h
check_LTLIBRARIES += tests/hosts/libevery_call.la
tests_hosts_libevery_call_la_SOURCES = $(every_call_sources)
tests_hosts_libevery_call_la_CFLAGS = $(test_cflags)
tests_hosts_libevery_call_la_LDFLAGS = $(test_library_ldflags)
tests_hosts_libevery_call_la_LIBADD = tests/libprobe.la

check_PROGRAMS += tests/hosts/callers
tests_hosts_callers_SOURCES = tests/hosts/rules/callers.c $(every_call_sources)
tests_hosts_callers_CFLAGS = $(test_cflags) -fPIC
# Bound at once, as the library may withdraw operators that no C++ runtime in the process defines.
tests_hosts_callers_LDFLAGS = -Wl,-z,now
tests_hosts_callers_LDADD = tests/libprobe.la

check_PROGRAMS += tests/hosts/bad_free
tests_hosts_bad_free_SOURCES = tests/hosts/memory/bad_free.c
tests_hosts_bad_free_CFLAGS = $(test_cflags)
tests_hosts_bad_free_LDADD = tests/libprobe.la

check_PROGRAMS += tests/hosts/libc_names
tests_hosts_libc_names_SOURCES = tests/hosts/backends/libc_names.c
tests_hosts_libc_names_CFLAGS = $(test_cflags)
tests_hosts_libc_names_LDADD = tests/libprobe.la

if BUILD_LAUNCHER
check_PROGRAMS += tests/hosts/transfers
tests_hosts_transfers_SOURCES = tests/hosts/diagnose/transfers.c
tests_hosts_transfers_CFLAGS = $(test_cflags)
tests_hosts_transfers_LDADD = tests/libprobe.la
endif

check_PROGRAMS += tests/hosts/keep
tests_hosts_keep_SOURCES = tests/hosts/memory/keep.c
tests_hosts_keep_CFLAGS = $(test_cflags)
tests_hosts_keep_LDADD = tests/libprobe.la

check_PROGRAMS += tests/hosts/watched
tests_hosts_watched_SOURCES = tests/hosts/watching/watched.c
tests_hosts_watched_CFLAGS = $(test_cflags)
tests_hosts_watched_LDADD = tests/libprobe.la

check_PROGRAMS += tests/hosts/watched_linked
tests_hosts_watched_linked_SOURCES = tests/hosts/watching/watched.c
tests_hosts_watched_linked_CFLAGS = $(test_cflags)
tests_hosts_watched_linked_LDFLAGS = $(test_ldflags)
tests_hosts_watched_linked_LDADD = tests/libprobe.la libaligned.la

check_PROGRAMS += tests/hosts/locked
tests_hosts_locked_SOURCES = tests/hosts/memory/locked.c
tests_hosts_locked_CFLAGS = $(test_cflags)
tests_hosts_locked_LDADD = tests/libprobe.la

check_PROGRAMS += tests/hosts/meters
tests_hosts_meters_SOURCES = tests/hosts/backends/meters.c
tests_hosts_meters_CFLAGS = $(test_cflags)
tests_hosts_meters_LDADD = tests/libprobe.la

check_PROGRAMS += tests/hosts/page_state
tests_hosts_page_state_SOURCES = tests/hosts/memory/page_state.c
tests_hosts_page_state_CFLAGS = $(test_cflags)
tests_hosts_page_state_LDADD = tests/libprobe.la

check_PROGRAMS += tests/hosts/preloaded
tests_hosts_preloaded_SOURCES = tests/hosts/backends/preloaded.c
tests_hosts_preloaded_CFLAGS = $(test_cflags)
tests_hosts_preloaded_LDADD = tests/libprobe.la

check_PROGRAMS += tests/hosts/sleepers
tests_hosts_sleepers_SOURCES = tests/hosts/memory/sleepers.c
tests_hosts_sleepers_CFLAGS = $(test_cflags)
tests_hosts_sleepers_LDADD = tests/libprobe.la

check_PROGRAMS += tests/hosts/sandboxed
tests_hosts_sandboxed_SOURCES = tests/hosts/process/sandboxed.c
tests_hosts_sandboxed_CFLAGS = $(test_cflags)
tests_hosts_sandboxed_LDADD = tests/libprobe.la

check_PROGRAMS += tests/hosts/allocators_on_toy
tests_hosts_allocators_on_toy_SOURCES = tests/hosts/backends/allocators.c
tests_hosts_allocators_on_toy_CFLAGS = $(test_cflags)
tests_hosts_allocators_on_toy_LDFLAGS = $(test_ldflags)
tests_hosts_allocators_on_toy_LDADD = tests/libprobe.la tests/hosts/libtoy_malloc.la

check_PROGRAMS += tests/hosts/preloaded_linked
tests_hosts_preloaded_linked_SOURCES = tests/hosts/backends/preloaded.c
tests_hosts_preloaded_linked_CFLAGS = $(test_cflags)
tests_hosts_preloaded_linked_LDFLAGS = $(test_ldflags)
tests_hosts_preloaded_linked_LDADD = tests/libprobe.la libaligned.la

check_PROGRAMS += tests/hosts/copies
tests_hosts_copies_SOURCES = tests/hosts/backends/copies.c
tests_hosts_copies_CFLAGS = $(test_cflags)
tests_hosts_copies_LDFLAGS = $(test_ldflags)
tests_hosts_copies_LDADD = tests/libprobe.la libaligned.la

if HAVE_CXX
check_LTLIBRARIES += tests/hosts/libnew_library.la
tests_hosts_libnew_library_la_SOURCES = tests/hosts/cxx/new_library.cpp
tests_hosts_libnew_library_la_CXXFLAGS = $(test_cxxflags)
tests_hosts_libnew_library_la_LDFLAGS = $(test_library_ldflags)
tests_hosts_libnew_library_la_LIBADD = tests/libprobe.la

check_PROGRAMS += tests/hosts/new_user
tests_hosts_new_user_SOURCES = tests/hosts/cxx/new_user.cpp
tests_hosts_new_user_CXXFLAGS = $(test_cxxflags)
tests_hosts_new_user_LDFLAGS = $(test_ldflags)
tests_hosts_new_user_LDADD = tests/libprobe.la tests/hosts/libnew_library.la
endif

else
check-local:
	@echo "make check needs Check (Debian: check); install it and run configure again" >&2; exit 1
endif
