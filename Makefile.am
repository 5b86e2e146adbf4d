ACLOCAL_AMFLAGS = -I build-aux/m4
AM_DISTCHECK_CONFIGURE_FLAGS = --enable-werror

AM_CPPFLAGS = -include build-config.h -D_GNU_SOURCE -I$(srcdir)/include -I$(srcdir)/src
AM_CFLAGS = -std=gnu11 $(WARNING_CFLAGS) $(WERROR)
AM_CXXFLAGS = -Wall -Wextra -Wshadow $(WERROR)

EXTRA_DIST = LICENSE README.md docs quickstart preload/exports.map src/libaligned.pc.in
EXTRA_PROGRAMS =
CLEANFILES = libaligned.pc $(EXTRA_PROGRAMS)

# ---- The libraries ----

# -fno-builtin: the compiler must not turn our malloc and memset into a call to calloc.
# -fexceptions: std::bad_alloc unwinds through operator new.
library_cflags = $(AM_CFLAGS) $(TUNING_CFLAGS) -fvisibility=hidden -fexceptions \
	-fno-builtin-malloc -fno-builtin-calloc -fno-builtin-realloc -fno-builtin-free

# now: no lazy binding inside malloc. nodelete: blocks and key destructors outlive dlclose.
# initfirst: see preload/constructor.c.
library_ldflags = -Wl,--version-script=$(srcdir)/preload/exports.map \
	-Wl,-z,defs,-z,now,-z,nodelete,-z,initfirst $(BACKEND_LDFLAGS)

# What the launcher has in common with the libraries.
shared_sources = \
	src/base/bits.h src/base/compiler.h src/base/kernel_files.c src/base/kernel_files.h \
	src/base/message.c src/base/message.h \
	src/config/config.c src/config/config.h src/config/parse.c src/config/parse.h \
	src/config/rules.h src/report/path.c src/report/path.h

# Everything below the entry points but the backends.
core_sources = $(shared_sources) \
	src/backend/backend.h \
	src/base/entry.h src/base/list.h src/base/lock.c src/base/lock.h src/base/os.c src/base/os.h \
	src/base/standard.h src/base/units.c src/base/units.h \
	src/diagnose/ask.c src/diagnose/ask.h src/diagnose/exact.c src/diagnose/exact.h \
	src/diagnose/history.c src/diagnose/history.h src/diagnose/protocol.h \
	src/diagnose/stacks.c src/diagnose/stacks.h src/diagnose/track.c src/diagnose/track.h \
	src/diagnose/unwind.c src/diagnose/unwind.h \
	src/heap/bitmap.h src/heap/cache.c src/heap/cache.h src/heap/central.c src/heap/central.h \
	src/heap/direct.c src/heap/direct.h src/heap/heap.c src/heap/heap.h \
	src/heap/huge.c src/heap/huge.h src/heap/large.c src/heap/large.h \
	src/heap/metadata.c src/heap/metadata.h src/heap/page_map.c src/heap/page_map.h \
	src/heap/pool.c src/heap/pool.h src/heap/region.c src/heap/region.h \
	src/heap/size_class.c src/heap/size_class.h src/heap/span.c src/heap/span.h \
	src/heap/suspect.c src/heap/suspect.h src/heap/thread.c src/heap/thread.h \
	src/policy/foreign.c src/policy/foreign.h \
	src/policy/fork.c src/policy/fork.h src/policy/policy.c src/policy/policy.h \
	src/policy/services.c src/policy/services.h src/policy/startup.c src/policy/startup.h \
	src/policy/tables.c src/policy/tables.h \
	src/report/counters.c src/report/counters.h src/report/format.h src/report/json.c \
	src/report/report.c src/report/report.h src/report/stream.c src/report/stream.h \
	src/report/page.c src/report/page.h src/report/text.c \
	src/route/route.c src/route/route.h

noinst_LTLIBRARIES = libcore.la libstandard.la
libcore_la_SOURCES = $(core_sources)
libcore_la_CFLAGS = $(library_cflags)

backend_sources = src/backend/backend.c src/backend/jemalloc.c src/backend/libc.c \
	src/backend/process.c

libstandard_la_SOURCES = $(backend_sources) \
	preload/constructor.c preload/cxx_runtime.c preload/cxx_runtime.h preload/delete.c \
	preload/forwarders.c preload/malloc.c preload/new.c preload/operators.h
libstandard_la_CFLAGS = $(library_cflags)
libstandard_la_LIBADD = libcore.la

lib_LTLIBRARIES = libaligned.la libaligned-preload.la
libaligned_la_SOURCES = src/api.c
libaligned_la_CFLAGS = $(library_cflags)
libaligned_la_LIBADD = libstandard.la
libaligned_la_LDFLAGS = $(library_ldflags) -version-info 0:0:0
EXTRA_libaligned_la_DEPENDENCIES = preload/exports.map

libaligned_preload_la_SOURCES =
libaligned_preload_la_LIBADD = libstandard.la
libaligned_preload_la_LDFLAGS = $(library_ldflags) -module -avoid-version
EXTRA_libaligned_preload_la_DEPENDENCIES = preload/exports.map

include_HEADERS = include/aligned_malloc.h include/aligned.hpp

dist_man_MANS = docs/man/aligned-run.1 docs/man/libaligned.7 docs/man/aligned_malloc.3 \
	docs/man/aligned_calloc.3 docs/man/aligned_realloc.3 docs/man/aligned_free.3 \
	docs/man/aligned_get_stats.3

.PHONY: abi-baseline
abi-baseline: libaligned.la
	abidw --no-corpus-path --no-comp-dir-path --no-show-locs --no-elf-needed --short-locs \
		--exported-interfaces-only --out-file $(srcdir)/tests/exports/libaligned.abi \
		.libs/libaligned.so

pkgconfig_DATA = libaligned.pc
libaligned.pc: src/libaligned.pc.in Makefile
	$(AM_V_GEN)sed -e 's|@prefix[@]|$(prefix)|' -e 's|@libdir[@]|$(libdir)|' \
		-e 's|@includedir[@]|$(includedir)|' -e 's|@VERSION[@]|$(VERSION)|' \
		-e 's|@BACKEND_LIBS[@]|$(BACKEND_LIBS)|' $(srcdir)/src/libaligned.pc.in >$@

# ---- The launcher ----

if BUILD_LAUNCHER
bin_PROGRAMS = aligned-run
aligned_run_SOURCES = $(shared_sources) preload/aligned-run/main.c \
	preload/aligned-run/diagnose.c preload/aligned-run/diagnose.h \
	preload/aligned-run/elf_facts.c preload/aligned-run/elf_facts.h \
	preload/aligned-run/fail.c preload/aligned-run/fail.h \
	preload/aligned-run/inject.c preload/aligned-run/inject.h \
	preload/aligned-run/inspect.c preload/aligned-run/inspect.h \
	preload/aligned-run/locate.c preload/aligned-run/locate.h \
	preload/aligned-run/options.c preload/aligned-run/options.h \
	preload/aligned-run/report_file.c preload/aligned-run/report_file.h \
	preload/aligned-run/resolve.c preload/aligned-run/resolve.h
aligned_run_CFLAGS = $(AM_CFLAGS) $(LIBELF_CFLAGS)
aligned_run_LDADD = $(LIBELF_LIBS)
aligned_run_CPPFLAGS = $(AM_CPPFLAGS) -DPREFIX='"$(exec_prefix)"' -DLIBDIR='"$(libdir)"' \
	-DPKGLIBEXECDIR='"$(pkglibexecdir)"'
endif

# A program of its own, so that an ordinary launch loads neither libdw nor Zydis.
if BUILD_DIAGNOSE
pkglibexec_PROGRAMS = aligned-diagnose
aligned_diagnose_SOURCES = preload/aligned-diagnose/main.c \
	preload/aligned-diagnose/access.c preload/aligned-diagnose/access.h \
	preload/aligned-diagnose/crash.c preload/aligned-diagnose/crash.h \
	preload/aligned-diagnose/finding.c preload/aligned-diagnose/finding.h \
	preload/aligned-diagnose/misuse.c preload/aligned-diagnose/misuse.h \
	preload/aligned-diagnose/modules.c preload/aligned-diagnose/modules.h \
	preload/aligned-diagnose/remedy.c preload/aligned-diagnose/remedy.h \
	preload/aligned-diagnose/restart.c preload/aligned-diagnose/restart.h \
	preload/aligned-diagnose/symbols.c preload/aligned-diagnose/symbols.h \
	preload/aligned-diagnose/trace.c preload/aligned-diagnose/trace.h \
	preload/aligned-diagnose/tracee.c preload/aligned-diagnose/tracee.h \
	preload/aligned-diagnose/unwind_rules.c preload/aligned-diagnose/unwind_rules.h
aligned_diagnose_CFLAGS = $(AM_CFLAGS) $(LIBDW_CFLAGS)
aligned_diagnose_LDADD = $(LIBDW_LIBS) $(DIAGNOSE_LIBS)
endif

include bench/Makefile.inc
include tests/Makefile.inc
