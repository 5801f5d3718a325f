// A handler only sets a flag, which the training loop reads between steps.
#include "app/signals.h"

#include "base/clock.h"

#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

// One event may bring its signal twice: `timeout` sends it to its child and then to the group.
enum { ECHO_MILLISECONDS = 200 };

static atomic_bool interrupted;
static atomic_llong first_ctrl_c; // in milliseconds, or 0

static void note_interruption(int number) {
    interrupted = true;
    long long now = (long long)(1000 * gr_seconds()), first = 0;
    if (number == SIGINT && !atomic_compare_exchange_strong(&first_ctrl_c, &first, now) &&
        now - first > ECHO_MILLISECONDS) {
        signal(SIGINT, SIG_DFL);
        raise(SIGINT);
    }
}

void catch_interruptions(void) {
    struct sigaction action = {.sa_handler = note_interruption, .sa_flags = SA_RESTART}, before;
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGHUP, NULL, &before);
    if (before.sa_handler != SIG_IGN) // as nohup leaves it
        sigaction(SIGHUP, &action, NULL);
}

bool is_interrupted(void) {
    return interrupted;
}

bool reader_has_left(void) {
    struct pollfd output = {STDOUT_FILENO, 0, 0};
    return poll(&output, 1, 0) == 1 && output.revents & (POLLERR | POLLHUP);
}
