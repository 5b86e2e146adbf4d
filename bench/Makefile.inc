# Included by the top Makefile.am.

bench_programs = bench/workload$(EXEEXT) bench/programs/index$(EXEEXT) bench/sharing/run$(EXEEXT)
EXTRA_PROGRAMS += bench/workload bench/programs/index bench/sharing/run

bench_workload_SOURCES = bench/arrays.c bench/memory.c bench/plain.c bench/speed.c bench/sweep.c \
	bench/threads.c bench/workload.c bench/workload.h
bench_workload_CFLAGS = $(AM_CFLAGS) -fno-builtin

bench_programs += bench/grid/pattern$(EXEEXT)
EXTRA_PROGRAMS += bench/grid/pattern
bench_grid_pattern_SOURCES = bench/grid/pattern.c
bench_grid_pattern_CFLAGS = $(AM_CFLAGS) -I$(srcdir)/bench -fno-builtin

bench_programs_index_SOURCES = bench/programs/index.cpp

# The library with every write reported to bench/sharing/watch.c.
EXTRA_LTLIBRARIES = bench/sharing/libwatched.la
bench_sharing_libwatched_la_SOURCES = $(libcore_la_SOURCES) $(backend_sources) $(heap_sources) \
	tests/internal/no_host.c bench/sharing/main.c
bench_sharing_libwatched_la_CFLAGS = $(library_cflags) -I$(srcdir)/bench -fsanitize=thread
bench_sharing_run_SOURCES = bench/sharing/watch.c bench/sharing/watch.h bench/threads.c
bench_sharing_run_CFLAGS = $(AM_CFLAGS) -fno-builtin
bench_sharing_run_LDFLAGS = -Wl,--wrap=memcpy
bench_sharing_run_LDADD = bench/sharing/libwatched.la

bench_programs += bench/arenas/run$(EXEEXT) bench/arenas/bounds$(EXEEXT)
EXTRA_PROGRAMS += bench/arenas/run bench/arenas/bounds
bench_arenas_run_SOURCES = bench/arenas/run.c
bench_arenas_run_CFLAGS = $(AM_CFLAGS) -fno-builtin
bench_arenas_run_LDFLAGS = -no-install
bench_arenas_run_LDADD = libaligned.la

# The arena's code with every basic block reported to bench/arenas/bounds.c.
EXTRA_LTLIBRARIES += bench/arenas/libtraced.la
bench_arenas_libtraced_la_SOURCES = src/arena/arena.c src/arena/pieces.c src/arena/shared.c \
	src/arena/tlsf.c src/arena/annotate.c src/arena/holder.c src/arena/locking.c
bench_arenas_libtraced_la_CFLAGS = $(library_cflags) -fsanitize-coverage=trace-pc
bench_arenas_bounds_LDFLAGS = -no-install
bench_arenas_bounds_LDADD = bench/arenas/libtraced.la libcore.la libaligned.la

EXTRA_DIST += bench/programs/job.cpp bench/programs/job.jq bench/programs/job.pl \
	bench/programs/job.lua bench/programs/job.py bench/programs/job.rb bench/programs/job.sql \
	bench/programs/service.py bench/programs/temporaries.py \
	bench/programs/frames.py bench/programs/models.py \
	bench/driver/__main__.py bench/driver/arenas.py bench/driver/chart.py bench/driver/contenders.py \
	bench/driver/measure.py bench/driver/sharing.py bench/driver/suites.py bench/driver/tables.py \
	bench/driver/clock.py bench/driver/counts.py bench/driver/grid.py bench/driver/patterns.py
CLEANFILES += bench/*.svg $(EXTRA_LTLIBRARIES)

.PHONY: bench bench-programs grid
bench-programs: $(bench_programs)
bench: all bench-programs
	$(PYTHON) -B $(srcdir)/bench/driver --charts bench $(BENCH_FLAGS)
grid: all bench/grid/pattern$(EXEEXT)
	$(PYTHON) -B $(srcdir)/bench/driver/grid.py $(GRID_FLAGS)
