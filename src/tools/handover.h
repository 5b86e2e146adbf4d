/* How the launcher starts its helpers. All come from one build. The tracer is started as
 *
 *     aligned-diagnose PID INDEX FLAGS LAUNCHER [OPTION]...
 *
 * The command starts at INDEX in the launcher's arguments. LAUNCHER and the options are how to
 * start the commands that the tracer suggests.
 *
 * Standard input is a socket to the launcher: the tracer sends its process id, waits for permission
 * to attach, and sends the resulting error number. */
#pragma once

/* The letters of FLAGS. */
#define FLAG_SUGGEST 's'
#define FLAG_SUPERVISED 'v'
#define FLAG_FINDINGS_FILE 'f'
#define FLAG_FINDINGS_STREAM 'o' /* it is written once, from where it stands */

/* Open if the flags say so. */
enum { SUPERVISOR_DESCRIPTOR = 3, FINDINGS_DESCRIPTOR, FIRST_UNUSED_DESCRIPTOR };

/* The one byte that the supervisor gets. */
enum { VERDICT_CLEAN = 'c', VERDICT_FOUND = 'f', VERDICT_FAILED = '!' };

/* Why the launcher's seccomp filter has stopped a thread. */
enum { STOP_FOR_DIRECT_IO, STOP_FOR_HANDLER, STOP_FOR_IO_URING };

/* How the launcher starts the helper for heap profiles. OUTPUT is the name of a file, or empty.
 *
 *     aligned-heap watch PID SECONDS OUTPUT
 *     aligned-heap peak TABLES PEAK_RESIDENT_BYTES OUTPUT
 *
 * TABLES is a descriptor of the file that profile/format.h describes. */
#define HEAP_HELPER "aligned-heap"
