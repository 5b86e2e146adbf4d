#include "modes/tracked/ask.h"

#include "modes/tracked/census.h"

#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

bool ask_tracer(struct question *question)
{
    question->pid = getpid();
    question->census = census_at_peak();
    siginfo_t message;
    memset(&message, 0, sizeof message);
    message.si_signo = QUESTION_SIGNAL;
    message.si_code = SI_QUEUE;
    message.si_errno = QUESTION_MAGIC;
    message.si_value.sival_ptr = question;

    sigset_t signal;
    sigset_t earlier;
    sigemptyset(&signal);
    sigaddset(&signal, QUESTION_SIGNAL);
    pthread_sigmask(SIG_UNBLOCK, &signal, &earlier);
    syscall(SYS_rt_tgsigqueueinfo, question->pid, syscall(SYS_gettid), QUESTION_SIGNAL, &message);
    pthread_sigmask(SIG_SETMASK, &earlier, NULL);
    return question->answered;
}
