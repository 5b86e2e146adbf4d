# Included by the top Makefile.am.

EXTRA_PROGRAMS += bench/workload
bench_workload_SOURCES = bench/arrays.c bench/memory.c bench/speed.c bench/workload.c \
	bench/workload.h
bench_workload_CFLAGS = $(AM_CFLAGS) -fno-builtin

EXTRA_DIST += bench/programs/job.cpp bench/programs/job.py bench/programs/job.sql \
	bench/driver/__main__.py bench/driver/chart.py bench/driver/contenders.py \
	bench/driver/measure.py bench/driver/suites.py bench/driver/tables.py
CLEANFILES += bench/chart.svg

.PHONY: bench
bench: all bench/workload$(EXEEXT)
	$(PYTHON) -B $(srcdir)/bench/driver --chart bench/chart.svg $(BENCH_FLAGS)
