#include "tools/trace/follow.h"

#include "base/os.h"
#include "tools/handover.h"
#include "tools/trace/advice/cost.h"
#include "tools/trace/calls.h"
#include "tools/trace/crash.h"
#include "tools/trace/direct_io.h"
#include "tools/trace/dwarf/libraries.h"
#include "tools/trace/dwarf/modules.h"
#include "tools/trace/findings/blind_spots.h"
#include "tools/trace/misuse.h"
#include "tools/trace/output/conclusion.h"
#include "tools/trace/output/output.h"
#include "tools/trace/ptrace/handlers.h"
#include "tools/trace/ptrace/process.h"
#include "tools/trace/ptrace/restart.h"
#include "tools/trace/session.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <time.h>

/* How long a supervisor waits for the processes that the program leaves running. */
#define GRACE_MILLISECONDS 3000
#define NEVER INT64_MAX

#define SYSTEM_CALL_STOP (SIGTRAP | 0x80)

int follow_attach(pid_t program)
{
    long options = PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
                   PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT | PTRACE_O_TRACESECCOMP |
                   PTRACE_O_TRACESYSGOOD;
    return ptrace(PTRACE_SEIZE, program, NULL, options) == 0 ? 0 : errno;
}

/* ---- One stop ---- */

static void resume(pid_t thread, int signal)
{
    ptrace(calls_are_watched() ? PTRACE_SYSCALL : PTRACE_CONT, thread, NULL, (long)signal);
}

static void answer(pid_t thread, uintptr_t address)
{
    struct question question;
    if (!process_read(thread, address, &question, sizeof question))
        return;
    struct tracee *process = tracee_process_of(thread);
    process->census = (uintptr_t)question.census;
    if (question.kind == ASK_LIBRARY)
        question.library = library_number_at(process->process, thread, question.address);
    else
        misuse_explain(thread, &question);
    question.answered = true;
    process_write(thread, address, &question, sizeof question);
}

/* This comes before any handler of the program's. */
static void on_signal(struct tracee *tracee, int signal)
{
    pid_t thread = tracee->thread;
    siginfo_t info;
    if (ptrace(PTRACE_GETSIGINFO, thread, NULL, &info) != 0) {
        resume(thread, signal);
    } else if (signal == QUESTION_SIGNAL && info.si_code == SI_QUEUE &&
               info.si_errno == QUESTION_MAGIC) {
        answer(thread, (uintptr_t)info.si_value.sival_ptr);
        resume(thread, 0);
    } else if (signal == SIGTRAP && info.si_code == TRAP_TRACE && tracee->may_trap_from_step) {
        tracee->may_trap_from_step = false;
        handlers_repair(thread, signal);
        resume(thread, 0);
    } else {
        enum step step = crash_examine(thread, &info);
        if (step == STEP_IMPOSSIBLE) {
            handlers_note_delivery(thread, signal);
            restart_call_unless_handled(thread);
        } else {
            handlers_repair(thread, signal);
        }
        tracee->may_trap_from_step |= step == STEP_ONCE;
        if (step == STEP_ONCE)
            ptrace(PTRACE_SINGLESTEP, thread, NULL, NULL);
        else
            resume(thread, step == STEP_IMPOSSIBLE ? signal : 0);
    }
}

static void forget(pid_t thread)
{
    modules_forget(thread);
    stepping_forget(thread);
    tracee_forget(thread);
}

static pid_t thread_of_event(pid_t thread)
{
    unsigned long other = 0;
    ptrace(PTRACE_GETEVENTMSG, thread, NULL, &other);
    return (pid_t)other;
}

static void on_exec(pid_t process)
{
    /* If another thread made the call, it has taken the first one's id. */
    forget(thread_of_event(process));
    forget(process);
    tracee_of(process);
    if (process != session.program)
        return;
    conclusion_note_start();
    if (direct_io_is_in_use(process))
        calls_start_watching(process);
}

static void on_exit_stop(const struct tracee *tracee)
{
    if (tracee->thread == tracee->process) {
        cost_read_census(tracee->thread);
        blind_spots_examine_code(tracee->thread);
    }
    /* With no supervisor, this is the last moment before the caller of the launcher goes on. */
    if (tracee->thread == session.program && session.supervisor < 0)
        conclude(0);
}

static void on_fork(pid_t parent, pid_t child)
{
    stepping_after_fork(parent, child);
    /* We may hear of the fork only after the child has ended, or has set a handler of its own. */
    if (proc_field(child, "status", "TracerPid:", 10) <= 0)
        return;
    struct handler *handlers = tracee_of(child)->handlers;
    for (size_t i = 0; i < COUNT_OF(tracee_of(parent)->handlers); i++)
        handlers[i] = handlers[i].set_at != 0 ? handlers[i] : tracee_of(parent)->handlers[i];
}

static void on_filtered_call(pid_t thread)
{
    unsigned long reason = 0;
    ptrace(PTRACE_GETEVENTMSG, thread, NULL, &reason);
    if (reason == STOP_FOR_HANDLER)
        handlers_note(thread);
    else if (reason == STOP_FOR_IO_URING)
        blind_spots_note_io_uring();
    else
        calls_start_watching(thread);
}

static void on_event(struct tracee *tracee, int event)
{
    pid_t thread = tracee->thread;
    if (event == PTRACE_EVENT_EXEC) {
        on_exec(thread);
    } else if (event == PTRACE_EVENT_EXIT) {
        on_exit_stop(tracee);
    } else if (event == PTRACE_EVENT_FORK) {
        on_fork(tracee->process, thread_of_event(thread));
    } else if (event == PTRACE_EVENT_SECCOMP) {
        on_filtered_call(thread);
    } else if (event == PTRACE_EVENT_STOP && tracee->was_interrupted) {
        tracee->was_interrupted = false;
        restart_call_unless_handled(thread);
    }
    resume(thread, 0);
}

static void on_stop(pid_t thread, int status)
{
    int signal = WSTOPSIG(status);
    int event = status >> 16;
    stepping_end(thread);
    /* A stop for job control lasts until SIGCONT, as it would without us. */
    if (event == PTRACE_EVENT_STOP && signal != SIGTRAP) {
        ptrace(PTRACE_LISTEN, thread, NULL, NULL);
    } else if (event != 0) {
        on_event(tracee_of(thread), event);
    } else if (signal == SYSTEM_CALL_STOP) {
        calls_examine(thread);
        resume(thread, 0);
    } else {
        on_signal(tracee_of(thread), signal);
    }
}

/* ---- Waiting ---- */

/* Returns a thread, 0 if there was none in time, or -1 if none is left. */
static pid_t wait_until(int64_t deadline, int *status)
{
    pid_t thread = waitpid(-1, status, __WALL | (deadline == NEVER ? 0 : WNOHANG));
    int64_t left = thread == 0 ? deadline - (int64_t)clock_milliseconds(CLOCK_MONOTONIC) : 0;
    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    if (left > 0)
        sigtimedwait(&children, NULL, &(struct timespec){left / 1000, left % 1000 * 1000000});
    return thread < 0 && errno == EINTR ? 0 : thread;
}

void follow_until_all_exit(void)
{
    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    sigprocmask(SIG_BLOCK, &children, NULL);

    int64_t next_sample = NEVER;
    int64_t end_of_grace = NEVER;
    int status = 0;
    for (pid_t thread = 0; thread >= 0;
         thread = wait_until(next_sample < end_of_grace ? next_sample : end_of_grace, &status)) {
        if (thread > 0 && WIFSTOPPED(status)) {
            on_stop(thread, status);
        } else if (thread > 0) {
            stepping_end(thread);
            forget(thread);
            if (thread == session.program)
                end_of_grace = (int64_t)clock_milliseconds(CLOCK_MONOTONIC) +
                               (session.supervisor >= 0 ? GRACE_MILLISECONDS : 0);
        }
        int64_t now = (int64_t)clock_milliseconds(CLOCK_MONOTONIC);
        if (now >= next_sample) {
            stepping_put_moves_back();
            next_sample = NEVER;
        }
        if (next_sample == NEVER && stepping_has_left_twins_in())
            next_sample = now + STEPPING_SAMPLE_MILLISECONDS;
        if (now >= end_of_grace) {
            conclude(tracee_count_processes());
            output_release_pipe();
            end_of_grace = NEVER;
        }
    }
    conclude(0);
}
