AC_PREREQ([2.69])
AC_INIT([libaligned], [0.3.0])
AC_CONFIG_SRCDIR([src/api/aligned_malloc.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([build-aux/m4])
AC_REQUIRE_AUX_FILE([tap-driver.sh])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_PROG_CXX
AC_PROG_AWK
LT_INIT([pic-only])
dnl Makefile.am builds libaligned.a in its own way, so libtool must not.
have_archive=$enable_static
enable_static=no
PKG_PROG_PKG_CONFIG
PKG_INSTALLDIR

dnl ALIGNED_TRY_CFLAGS(VARIABLE, FLAGS): appends each flag that the C compiler accepts.
AC_DEFUN([ALIGNED_TRY_CFLAGS], [
  for flag in $2; do
    AC_MSG_CHECKING([whether $CC accepts $flag])
    saved_CFLAGS=$CFLAGS
    CFLAGS="$CFLAGS -Werror $flag"
    AC_COMPILE_IFELSE([AC_LANG_SOURCE([[extern int probe; int probe;]])],
      [$1="$$1 $flag"; AC_MSG_RESULT([yes])], [AC_MSG_RESULT([no])])
    CFLAGS=$saved_CFLAGS
  done
  AC_SUBST([$1])
])

ALIGNED_TRY_CFLAGS([WARNING_CFLAGS], [-Wall -Wextra -Wshadow -Wconversion -Wundef -Wformat=2 \
  -Wstrict-prototypes -Wmissing-prototypes -Wwrite-strings -Wvla -Wpointer-arith])
dnl Some Intel processors do not cache the decoding of a jump that crosses 32 bytes.
ALIGNED_TRY_CFLAGS([TUNING_CFLAGS], [-fno-plt -Wa,-mbranches-within-32B-boundaries])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AS_IF([test "x$enable_werror" = xyes], [WERROR=-Werror])
AC_SUBST([WERROR])

dnl Before glibc 2.34 these are libraries of their own.
AC_SEARCH_LIBS([dlsym], [dl])
AC_SEARCH_LIBS([pthread_key_create], [pthread])

AC_CHECK_TOOL([OBJCOPY], [objcopy])
AS_IF([test -z "$OBJCOPY"], [have_archive=no])
AC_SUBST([have_archive])
AM_CONDITIONAL([BUILD_ARCHIVE], [test "$have_archive" = yes])
dnl With -flto, gcc -r would leave intermediate code, whose symbols objcopy cannot change.
saved_LDFLAGS=$LDFLAGS
LDFLAGS="$LDFLAGS -flinker-output=nolto-rel"
AC_LINK_IFELSE([AC_LANG_PROGRAM], [PRELINK_FLAGS=-flinker-output=nolto-rel])
LDFLAGS=$saved_LDFLAGS
AC_SUBST([PRELINK_FLAGS])

dnl Without it, valgrind does not see the blocks of arenas.
AC_CHECK_HEADERS([valgrind/memcheck.h])

AC_COMPUTE_INT([POINTER_SIZE], [sizeof(void *)])
AC_SUBST([POINTER_SIZE])

AC_CHECK_DECL([__GLIBC__], [is_glibc=yes], [is_glibc=no])
AC_SUBST([is_glibc])

AC_ARG_WITH([jemalloc],
  [AS_HELP_STRING([--without-jemalloc], [do not look for jemalloc, and skip its tests])])
AC_ARG_WITH([backend],
  [AS_HELP_STRING([--with-backend=jemalloc],
    [link jemalloc, which makes it the default backend @<:@libc@:>@])],
  [], [with_backend=libc])
have_jemalloc=no
AS_IF([test "x$with_jemalloc" != xno], [AC_CHECK_LIB([jemalloc], [mallocx], [have_jemalloc=yes])])
AS_CASE([$with_backend], [libc|jemalloc], [],
  [AC_MSG_ERROR([--with-backend=$with_backend: use libc or jemalloc])])
AS_IF([test "$have_jemalloc" = no && test "$with_backend" = jemalloc -o "x$with_jemalloc" = xyes],
  [AC_MSG_ERROR([jemalloc was requested but not found (Debian: libjemalloc-dev)])])
dnl Our references to it are weak, which --as-needed does not count. One argument, because libtool
dnl would reorder several.
AS_IF([test "$with_backend" = jemalloc],
  [BACKEND_LDFLAGS=-Wl,--push-state,--no-as-needed,-ljemalloc,--pop-state
   BACKEND_LIBS=-ljemalloc])
AC_SUBST([BACKEND_LDFLAGS])
AC_SUBST([BACKEND_LIBS])
AC_SUBST([have_jemalloc])
AC_SUBST([with_backend])
AM_CONDITIONAL([HAVE_JEMALLOC], [test "$have_jemalloc" = yes])

AC_ARG_ENABLE([launcher],
  [AS_HELP_STRING([--disable-launcher], [build only the libraries, which do not need libelf])],
  [], [enable_launcher=yes])
AS_IF([test "$enable_launcher" = yes], [PKG_CHECK_MODULES([LIBELF], [libelf], [],
  [AC_MSG_ERROR([aligned-run needs libelf (Debian: libelf-dev); or use --disable-launcher])])])
AM_CONDITIONAL([BUILD_LAUNCHER], [test "$enable_launcher" = yes])
AC_SUBST([have_launcher], [$enable_launcher])

dnl Both helpers name code addresses.
HEAP_LACKS=
AS_IF([test "$enable_launcher" = yes],
  [PKG_CHECK_MODULES([LIBDW], [libdw libelf], [], [HEAP_LACKS=" libdw (Debian: libdw-dev)"])
   AC_CHECK_LIB([:libstdc++.so.6], [__cxa_demangle], [DEMANGLE_LIBS=-l:libstdc++.so.6],
     [HEAP_LACKS="$HEAP_LACKS libstdc++"])
   AC_CHECK_LIB([iberty], [rust_demangle], [DEMANGLE_LIBS="$DEMANGLE_LIBS -liberty"],
     [HEAP_LACKS="$HEAP_LACKS libiberty (Debian: libiberty-dev)"])
   AC_CHECK_HEADER([libiberty/demangle.h], [], [HEAP_LACKS="$HEAP_LACKS libiberty/demangle.h"])],
  [HEAP_LACKS=" the launcher"])
AC_SUBST([DEMANGLE_LIBS])
AC_DEFINE_UNQUOTED([HEAP_LACKS], ["$HEAP_LACKS"], [What aligned-run --heap needs and lacks.])
AS_IF([test -z "$HEAP_LACKS"], [have_heap=yes], [have_heap=no])
AC_SUBST([have_heap])
AM_CONDITIONAL([BUILD_HEAP], [test "$have_heap" = yes])

AC_ARG_WITH([pprof],
  [AS_HELP_STRING([--without-pprof], [leave out aligned-run --output, and so protobuf-c and zlib])])
PPROF_LACKS=$HEAP_LACKS
AC_CHECK_PROG([PROTOC_C], [protoc-c], [protoc-c])
PKG_CHECK_MODULES([PPROF], [libprotobuf-c zlib], [], [PROTOC_C=])
AS_IF([test "x$with_pprof" = xno || test -z "$PROTOC_C"],
  [PPROF_LACKS=" protobuf-c and zlib (Debian: libprotobuf-c-dev protobuf-c-compiler zlib1g-dev)"])
AC_DEFINE_UNQUOTED([PPROF_LACKS], ["$PPROF_LACKS"], [What aligned-run --output needs and lacks.])
have_pprof=no
AS_IF([test -z "$PPROF_LACKS"],
  [have_pprof=yes; AC_DEFINE([HAVE_PPROF], [1], [Define if aligned-run --output is built.])],
  [test "x$with_pprof" = xyes], [AC_MSG_ERROR([cannot build --output, for lack of$PPROF_LACKS])])
AC_SUBST([have_pprof])
AM_CONDITIONAL([BUILD_PPROF], [test "$have_pprof" = yes])

AC_ARG_ENABLE([diagnose],
  [AS_HELP_STRING([--disable-diagnose], [leave out aligned-run --diagnose @<:@auto@:>@])])
diagnose_lacks=$HEAP_LACKS
AS_IF([test "x$enable_diagnose" = xno || test "$enable_launcher" != yes],
  [diagnose_lacks=" (disabled)"],
  [AC_CHECK_FUNC([closefrom], [], [diagnose_lacks="$diagnose_lacks closefrom (glibc 2.34)"])
   AS_IF([test "$host_cpu" = x86_64],
     [AC_CHECK_LIB([Zydis], [ZydisDisassembleIntel], [DIAGNOSE_LIBS=-lZydis],
        [diagnose_lacks="$diagnose_lacks Zydis 4 (Debian: libzydis-dev)"])])
   AS_IF([test -n "$diagnose_lacks"], [diagnose_lacks=", for lack of$diagnose_lacks"])])
have_diagnose=yes
AS_IF([test -z "$diagnose_lacks"],
  [AC_DEFINE([HAVE_DIAGNOSE], [1], [Define if aligned-run --diagnose is built.])],
  [test "x$enable_diagnose" = xyes], [AC_MSG_ERROR([cannot build --diagnose$diagnose_lacks])],
  [have_diagnose=no])
AC_SUBST([DIAGNOSE_LIBS])
AC_SUBST([have_diagnose])
AM_CONDITIONAL([BUILD_DIAGNOSE], [test "$have_diagnose" = yes])

PKG_CHECK_MODULES([CHECK], [check >= 0.12], [have_check=yes], [have_check=no])
AM_CONDITIONAL([HAVE_CHECK], [test "$have_check" = yes])
PKG_CHECK_MODULES([EIGEN], [eigen3], [have_eigen=yes], [have_eigen=no])
AC_SUBST([have_eigen])
AC_ARG_VAR([EMULATOR], [command that runs the tests of a cross build, such as qemu-aarch64])

dnl Only tests need C++.
AC_LANG_PUSH([C++])
AC_CHECK_HEADER([new], [have_cxx=yes], [have_cxx=no], [/* no other headers */])
AC_LANG_POP
AC_SUBST([have_cxx])
AM_CONDITIONAL([HAVE_CXX], [test "$have_cxx" = yes])

dnl The system's comes first: it is the one that the distribution's NumPy is installed for.
AC_ARG_VAR([PYTHON], [Python 3.10 or later, for the benchmarks and some tests])
AC_PATH_PROG([PYTHON], [python3], [python3], [/usr/bin:$PATH])

AC_CONFIG_HEADERS([build-config.h])
AC_CONFIG_FILES([Makefile tests/facts.bash:tests/support/facts.bash.in])
AC_OUTPUT

AC_MSG_NOTICE([libaligned $PACKAGE_VERSION
  default backend:  $with_backend
  libaligned.a:     $have_archive
  aligned-run:      $enable_launcher
  --diagnose:       $have_diagnose$diagnose_lacks
  --heap:           $have_heap${HEAP_LACKS:+, for lack of}$HEAP_LACKS
  --output:         $have_pprof${PPROF_LACKS:+, for lack of}$PPROF_LACKS
  jemalloc tests:   $have_jemalloc
  Check suites:     $have_check])
