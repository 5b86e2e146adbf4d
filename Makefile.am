ACLOCAL_AMFLAGS = -I build-aux/m4
AM_DISTCHECK_CONFIGURE_FLAGS = --enable-werror

AM_CPPFLAGS = -include build-config.h -D_GNU_SOURCE -I$(srcdir)/include -I$(srcdir)/src
AM_CFLAGS = -std=gnu11 $(WARNING_CFLAGS) $(WERROR)
AM_CXXFLAGS = -Wall -Wextra -Wshadow $(WERROR)

# Not all of docs, which would ship the examples' binaries too.
EXTRA_DIST = CHANGELOG.md LICENSE README.md quickstart preload/exports.map \
	src/api/libaligned.pc.in \
	docs/arenas.md docs/contributing.md docs/diagnose.md docs/heap.md docs/performance.md \
	docs/debugging.md docs/profiling.md docs/flame.png docs/reference.md docs/service.md \
	docs/examples/leaky_service.c docs/promises.md docs/recipes.md docs/report.md docs/aligned.svg docs/plain.svg \
	docs/programs.svg docs/sweep.svg docs/examples/own_backend.c
EXTRA_PROGRAMS =
CLEANFILES = libaligned.pc $(EXTRA_PROGRAMS)

# ---- The libraries ----

# -fno-builtin: the compiler must not turn our malloc and memset into a call to calloc.
# -fexceptions: std::bad_alloc unwinds through operator new.
library_cflags = $(AM_CFLAGS) $(TUNING_CFLAGS) -fvisibility=hidden -fexceptions \
	-fno-builtin-malloc -fno-builtin-calloc -fno-builtin-realloc -fno-builtin-free

# now: no lazy binding inside malloc. nodelete: blocks and key destructors outlive dlclose.
# initfirst: see src/runtime/constructor.c.
library_ldflags = -Wl,--version-script=$(srcdir)/preload/exports.map \
	-Wl,-z,defs,-z,now,-z,nodelete,-z,initfirst $(BACKEND_LDFLAGS)

# What the launcher has in common with the libraries.
shared_sources = src/base/bits.h src/base/compiler.h src/base/json.c src/base/json.h \
	src/base/units.c src/base/units.h src/base/kernel_files.c \
	src/base/kernel_files.h src/base/message.c src/base/message.h src/base/text.h \
	src/base/libc_calls.c src/base/libc_calls.h src/config/config.c src/config/config.h \
	src/config/parse.c src/config/parse.h src/config/report_path.c src/config/report_path.h \
	src/config/rules.h
shared_sources += src/base/descriptor.h src/base/gauges.h src/base/maps.h

# The layers, from the bottom up.
base_sources = src/base/entry.h src/base/fail.h src/base/fence.c src/base/fence.h \
	src/base/list.h src/base/lock.c src/base/lock.h src/base/loaded/objects.c \
	src/base/loaded/objects.h src/base/os.c src/base/os.h src/base/process_limits.c \
	src/base/process_limits.h src/base/standard.h src/base/loaded/loader.c src/base/loaded/loader.h \
	src/base/loaded/mapped_file.c src/base/loaded/mapped_file.h
backend_sources = src/backend/backend.c src/backend/backend.h src/backend/jemalloc.c \
	src/backend/libc.c src/backend/libc.h src/backend/next.c src/backend/process.c \
	src/backend/kernel.c
heap_sources = src/heap/fast.h src/heap/flags.h src/heap/heap.c src/heap/heap.h \
	src/heap/large/large.c src/heap/large/large.h src/heap/large/page_settings.c \
	src/heap/large/page_settings.h src/heap/large/resize.c src/heap/large/resize.h \
	src/heap/lifecycle.c src/heap/pages/account.c src/heap/pages/account.h \
	src/heap/pages/bitmap.h src/heap/pages/bounds.c src/heap/pages/bounds.h \
	src/heap/pages/contents.c src/heap/pages/contents.h src/heap/pages/fills.h \
	src/heap/pages/free_runs.c src/heap/pages/free_runs.h src/heap/pages/metadata.c \
	src/heap/pages/metadata.h src/heap/pages/page_heap.c src/heap/pages/page_heap.h \
	src/heap/pages/page_map.c src/heap/pages/page_map.h src/heap/pages/purge.c \
	src/heap/pages/purge.h src/heap/pages/region.c src/heap/pages/region.h src/heap/pages/run.h \
	src/heap/pages/shard.c src/heap/pages/shard.h src/heap/pages/size_class.c \
	src/heap/pages/size_class.h src/heap/pages/span.c src/heap/pages/span.h src/heap/policy.h \
	src/heap/small/cache.c src/heap/small/cache.h src/heap/small/central.c \
	src/heap/small/central.h src/heap/small/mark.h src/heap/small/reclaim.c \
	src/heap/small/reclaim.h src/heap/small/small.c src/heap/small/small.h \
	src/heap/small/thread.c src/heap/small/thread.h src/heap/upkeep.c src/heap/upkeep.h
# The rest of src/arena is only for the API.
arena_sources = src/arena/ranges.c src/arena/ranges.h
stack_sources = src/stack/call_stack.h src/stack/cfi.c src/stack/cfi.h src/stack/readable.c \
	src/stack/readable.h src/stack/table.c src/stack/table.h src/stack/unwind.c src/stack/unwind.h
profile_sources = src/profile/blocks.c src/profile/blocks.h src/profile/chance.c \
	src/profile/chance.h src/profile/format.h src/profile/profile.c src/profile/profile.h \
	src/profile/samples.c src/profile/samples.h src/profile/sites.c src/profile/sites.h \
	src/profile/storage.c src/profile/storage.h
modes_sources = src/modes/mode.h src/modes/normal.c src/modes/padded.c src/modes/padded.h \
	src/modes/request.h src/modes/resize.c src/modes/resize.h src/modes/tracked/ask.c \
	src/modes/tracked/ask.h src/modes/tracked/census.c src/modes/tracked/census.h \
	src/modes/tracked/history.c src/modes/tracked/history.h src/modes/tracked/protocol.h \
	src/modes/tracked/stacks.c src/modes/tracked/stacks.h src/modes/tracked/tracked.c \
	src/modes/tracked/tracked.h
report_sources = src/report/buffer.c src/report/buffer.h src/report/counters.c \
	src/report/counters.h src/report/format.h src/report/json.c src/report/report.c \
	src/report/report.h src/report/stream.c src/report/stream.h src/report/text.c \
	src/report/tree.c src/report/tree.h
runtime_sources = src/runtime/adapt.h src/runtime/fork.c src/runtime/fork.h \
	src/runtime/libc_names.c src/runtime/libc_names.h src/runtime/statistics.c src/runtime/statistics.h \
	src/runtime/publish.c src/runtime/publish.h src/runtime/standard.c src/runtime/standard.h \
	src/runtime/startup.c src/runtime/startup.h src/runtime/tuning.c src/runtime/tuning.h
dispatch_sources = src/dispatch/arenas.c src/dispatch/arenas.h src/dispatch/callers.c \
	src/dispatch/callers.h src/dispatch/classes.c src/dispatch/classes.h src/dispatch/fast.c \
	src/dispatch/fast.h src/dispatch/libraries.c src/dispatch/libraries.h src/dispatch/reserve.c \
	src/dispatch/reserve.h src/dispatch/routing.c src/dispatch/routing.h src/dispatch/slow.c \
	src/dispatch/slow.h src/dispatch/counted.c src/dispatch/counted.h
host_sources = src/host/namesakes.c src/host/namesakes.h src/host/neighbours.c \
	src/host/neighbours.h src/host/operators.c src/host/operators.h src/host/private_api.c \
	src/host/private_api.h src/host/rebind.c \
	src/host/rebind.h src/host/sudden_exit.c src/host/sudden_exit.h
# The internal tests have no host to adapt to.
adapting_sources = src/runtime/adapt.c src/runtime/constructor.c preload/glibc.c
preload_sources = src/api/services.c src/api/services.h preload/forwarders.c preload/malloc.c
operator_sources = preload/delete.c preload/new.c src/host/cxx_runtime.c src/host/cxx_runtime.h

# The internal tests link libcore too. They wrap the backends, and build the heap with its checks.
noinst_LTLIBRARIES = libcore.la libmalloc.la libstandard.la
libcore_la_SOURCES = $(shared_sources) $(base_sources) $(arena_sources) $(stack_sources) \
	$(profile_sources) $(modes_sources) \
	$(report_sources) $(dispatch_sources) $(runtime_sources)
libcore_la_CFLAGS = $(library_cflags)

libmalloc_la_SOURCES = $(backend_sources) $(heap_sources) $(host_sources) $(adapting_sources) \
	$(preload_sources)
libmalloc_la_CFLAGS = $(library_cflags)
libmalloc_la_LIBADD = libcore.la

libstandard_la_SOURCES = $(operator_sources)
libstandard_la_CFLAGS = $(library_cflags)
libstandard_la_LIBADD = libmalloc.la

lib_LTLIBRARIES = libaligned.la libaligned-preload.la
api_sources = src/api/added_blocks.c src/api/added_blocks.h src/api/aligned_arena.c \
	src/api/aligned_malloc.c src/api/any_block.c src/api/any_block.h src/api/arena_fork.c \
	src/api/arena_memory.c src/api/arena_memory.h src/api/entries.h src/api/link.c src/api/link.h \
	src/api/plain_names.c src/arena/annotate.c src/arena/annotate.h src/arena/arena.c \
	src/arena/arena.h src/arena/holder.c src/arena/holder.h src/arena/locking.c \
	src/arena/locking.h src/arena/pieces.c src/arena/quick.h src/arena/shared.c src/arena/shared.h \
	src/arena/sources.c src/arena/sources.h src/arena/tlsf.c src/arena/tlsf.h
libaligned_la_SOURCES = $(api_sources)
libaligned_la_CFLAGS = $(library_cflags)
libaligned_la_LIBADD = libstandard.la
libaligned_la_LDFLAGS = $(library_ldflags) -version-info 2:0:2
EXTRA_libaligned_la_DEPENDENCIES = preload/exports.map

libaligned_preload_la_SOURCES =
libaligned_preload_la_LIBADD = libstandard.la
libaligned_preload_la_LDFLAGS = $(library_ldflags) -module -avoid-version
EXTRA_libaligned_preload_la_DEPENDENCIES = preload/exports.map

include_HEADERS = include/aligned_malloc.h include/aligned_arena.h include/aligned_inline.h \
	include/aligned.hpp

dist_man_MANS = docs/man/aligned-run.1 docs/man/libaligned.7 docs/man/aligned_malloc.3 \
	docs/man/aligned_calloc.3 docs/man/aligned_realloc.3 docs/man/aligned_free.3 \
	docs/man/aligned_get_stats.3 docs/man/aligned_arena.3 docs/man/aligned_arena_add.3 \
	docs/man/aligned_arena_attach.3 docs/man/aligned_arena_calloc.3 \
	docs/man/aligned_arena_create.3 docs/man/aligned_arena_destroy.3 docs/man/aligned_arena_free.3 \
	docs/man/aligned_arena_from.3 docs/man/aligned_arena_get_stats.3 docs/man/aligned_arena_main.3 \
	docs/man/aligned_arena_malloc.3 docs/man/aligned_arena_realloc.3 \
	docs/man/aligned_arena_reset.3 docs/man/aligned_source_huge_pages.3 \
	docs/man/aligned_source_locked.3 docs/man/malloc_addblock.3

.PHONY: abi-baseline
abi-baseline: libaligned.la
	abidw --no-corpus-path --no-comp-dir-path --no-show-locs --no-elf-needed --short-locs \
		--exported-interfaces-only --out-file $(srcdir)/tests/exports/libaligned.abi \
		.libs/libaligned.so

pkgconfig_DATA = libaligned.pc
fill_in = sed -e 's|@prefix[@]|$(prefix)|' -e 's|@libdir[@]|$(libdir)|' \
	-e 's|@includedir[@]|$(includedir)|' -e 's|@VERSION[@]|$(VERSION)|' \
	-e 's|@BACKEND_LIBS[@]|$(BACKEND_LIBS)|' -e 's|@LIBS[@]|$(LIBS)|' \
	-e 's|@POINTER_SIZE[@]|$(POINTER_SIZE)|'
libaligned.pc: src/api/libaligned.pc.in Makefile
	$(AM_V_GEN)$(fill_in) $(srcdir)/src/api/libaligned.pc.in >$@

cmakedir = $(libdir)/cmake/aligned
cmake_DATA = aligned-config.cmake aligned-config-version.cmake
EXTRA_DIST += src/api/aligned-config.cmake.in src/api/aligned-config-version.cmake.in
CLEANFILES += $(cmake_DATA)
aligned-config.cmake: src/api/aligned-config.cmake.in Makefile
	$(AM_V_GEN)$(fill_in) $(srcdir)/src/api/$@.in >$@
aligned-config-version.cmake: src/api/aligned-config-version.cmake.in Makefile
	$(AM_V_GEN)$(fill_in) $(srcdir)/src/api/$@.in >$@

# ---- The static library ----

# It has no operator new, because ours finds the C++ runtime by dlopen. The runtime's calls malloc.
if BUILD_ARCHIVE
noinst_LTLIBRARIES += libprelink.la
libprelink_la_SOURCES = $(api_sources)
libprelink_la_CFLAGS = $(library_cflags)
libprelink_la_LIBADD = libmalloc.la

lib_LIBRARIES = libaligned.a
libaligned_a_SOURCES =
libaligned_a_AR = $(AR) cr
libaligned_a_LIBADD = libaligned.o
CLEANFILES += libaligned.o libaligned-global.o

# One object, so that a program gets the constructor and the whole malloc family or none of it, and
# so that internal names can be local. Section groups go, or the linker would drop a local's code.
libaligned.o: libprelink.la
	$(AM_V_GEN)$(CC) $(CFLAGS) $(PRELINK_FLAGS) -r -nostdlib -o libaligned-global.o \
		-Wl,--whole-archive .libs/libprelink.a -Wl,--no-whole-archive
	$(AM_V_at)$(OBJCOPY) --localize-hidden --remove-section=.group libaligned-global.o $@
endif

# ---- The tools ----

tool_sources = $(shared_sources) src/tools/handover.h src/tools/common/fail.c \
	src/tools/common/fail.h src/tools/common/draft.c src/tools/common/draft.h \
	src/tools/common/proc.c src/tools/common/proc.h
remote_sources = src/tools/common/children.c src/tools/common/children.h \
	src/tools/common/sums.c src/tools/common/sums.h \
	src/tools/common/copies.c src/tools/common/copies.h src/tools/common/remote.c \
	src/tools/common/remote.h
frames_sources = src/tools/common/frames.c src/tools/common/frames.h
run_sources = src/tools/run/backend_file.c src/tools/run/backend_file.h \
	src/tools/run/call_filter.c src/tools/run/call_filter.h src/tools/run/heap_profile.c \
	src/tools/run/heap_profile.h src/tools/run/inject.c src/tools/run/inject.h \
	src/tools/run/inspect/elf_dynamic.c src/tools/run/inspect/elf_dynamic.h \
	src/tools/run/inspect/elf_facts.c src/tools/run/inspect/elf_facts.h \
	src/tools/run/inspect/inspect.c src/tools/run/inspect/inspect.h src/tools/run/inspect/loader.c \
	src/tools/run/inspect/loader.h src/tools/run/inspect/privilege.c \
	src/tools/run/inspect/privilege.h src/tools/run/inspect/resolve.c \
	src/tools/run/inspect/resolve.h \
	src/tools/run/locate.c src/tools/run/locate.h src/tools/run/main.c src/tools/run/options.c \
	src/tools/run/options.h src/tools/run/report_file.c src/tools/run/report_file.h \
	src/tools/run/supervise.c src/tools/run/supervise.h src/tools/run/tracer.c \
	src/tools/run/tracer.h
stats_sources = src/tools/stats/print.c src/tools/stats/print.h src/tools/stats/stats.c \
	src/tools/stats/stats.h
heap_tool_sources = src/tools/profile/files.c src/tools/profile/files.h \
	src/tools/profile/lease.c src/tools/profile/lease.h src/tools/profile/main.c \
	src/tools/profile/places.c src/tools/profile/places.h src/tools/profile/pprof.h \
	src/tools/profile/output.h \
	src/tools/profile/screen.c src/tools/profile/screen.h src/tools/profile/snapshot.c \
	src/tools/profile/snapshot.h
trace_sources = src/tools/trace/advice/advice.c src/tools/trace/advice/advice.h \
	src/tools/trace/advice/cost.c src/tools/trace/advice/cost.h src/tools/trace/advice/cure.c \
	src/tools/trace/advice/cure.h src/tools/trace/advice/remedy.c src/tools/trace/advice/remedy.h \
	src/tools/trace/calls.c src/tools/trace/calls.h src/tools/trace/crash.c \
	src/tools/trace/crash.h src/tools/trace/direct_io.c src/tools/trace/direct_io.h \
	src/tools/trace/dwarf/libraries.c src/tools/trace/dwarf/libraries.h \
	src/tools/trace/dwarf/modules.c src/tools/trace/dwarf/modules.h \
	src/tools/trace/dwarf/stack_text.c src/tools/trace/dwarf/stack_text.h \
	src/tools/trace/findings/blind_spots.c src/tools/trace/findings/blind_spots.h \
	src/tools/trace/findings/explanation.c src/tools/trace/findings/explanation.h \
	src/tools/trace/findings/finding.c src/tools/trace/findings/finding.h \
	src/tools/trace/findings/origin.c src/tools/trace/findings/origin.h src/tools/trace/follow.c \
	src/tools/trace/follow.h src/tools/trace/main.c src/tools/trace/misuse.c \
	src/tools/trace/misuse.h src/tools/trace/output/conclusion.c \
	src/tools/trace/output/conclusion.h src/tools/trace/output/findings_json.c \
	src/tools/trace/output/findings_json.h src/tools/trace/output/output.c \
	src/tools/trace/output/output.h src/tools/trace/output/summary.c \
	src/tools/trace/output/summary.h src/tools/trace/ptrace/handlers.c \
	src/tools/trace/ptrace/handlers.h src/tools/trace/ptrace/process.c \
	src/tools/trace/ptrace/process.h src/tools/trace/ptrace/restart.c \
	src/tools/trace/ptrace/restart.h src/tools/trace/ptrace/stepping.c \
	src/tools/trace/ptrace/stepping.h src/tools/trace/ptrace/tracee.c \
	src/tools/trace/ptrace/tracee.h src/tools/trace/ptrace/transfer.c \
	src/tools/trace/ptrace/transfer.h src/tools/trace/session.h src/tools/trace/x86/access.c \
	src/tools/trace/x86/access.h src/tools/trace/x86/twin.c src/tools/trace/x86/twin.h

if BUILD_LAUNCHER
bin_PROGRAMS = aligned-run
aligned_run_SOURCES = $(tool_sources) $(remote_sources) $(run_sources) $(stats_sources)
aligned_run_CFLAGS = $(AM_CFLAGS) $(LIBELF_CFLAGS)
aligned_run_LDADD = $(LIBELF_LIBS)
aligned_run_CPPFLAGS = $(AM_CPPFLAGS) -DPREFIX='"$(exec_prefix)"' -DLIBDIR='"$(libdir)"' \
	-DPKGLIBEXECDIR='"$(pkglibexecdir)"'
endif

# Programs of their own, so that an ordinary launch loads none of their libraries.
pkglibexec_PROGRAMS =

if BUILD_DIAGNOSE
pkglibexec_PROGRAMS += aligned-diagnose
aligned_diagnose_SOURCES = $(tool_sources) $(frames_sources) $(trace_sources)
aligned_diagnose_CFLAGS = $(AM_CFLAGS) $(LIBDW_CFLAGS)
aligned_diagnose_LDADD = $(LIBDW_LIBS) $(DEMANGLE_LIBS) $(DIAGNOSE_LIBS)
endif

EXTRA_DIST += src/tools/profile/pprof.proto
if BUILD_HEAP
pkglibexec_PROGRAMS += aligned-heap
aligned_heap_SOURCES = $(tool_sources) $(frames_sources) $(remote_sources) $(heap_tool_sources)
aligned_heap_CFLAGS = $(AM_CFLAGS) $(LIBDW_CFLAGS) $(PPROF_CFLAGS)
aligned_heap_LDADD = $(LIBDW_LIBS) $(DEMANGLE_LIBS)
if BUILD_PPROF
aligned_heap_SOURCES += src/tools/profile/output.c src/tools/profile/pprof.c
nodist_aligned_heap_SOURCES = pprof.pb-c.c
aligned_heap_LDADD += $(PPROF_LIBS)
BUILT_SOURCES = pprof.pb-c.c
CLEANFILES += pprof.pb-c.c pprof.pb-c.h
pprof.pb-c.c: src/tools/profile/pprof.proto
	$(AM_V_GEN)$(PROTOC_C) --proto_path=$(srcdir)/src/tools/profile --c_out=. pprof.proto
endif
endif

include bench/Makefile.inc
include tests/Makefile.inc
