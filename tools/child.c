#include "tools/child.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/timing.h"

/* In memory that both processes share. */
struct plait_last_words {
    bool returned;
    plait_status status;
    char error[2048];
};

static _Noreturn void be_child(struct plait_last_words *words, plait_child_fn work, void *arg,
                               int socket) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    dup2(STDERR_FILENO, STDOUT_FILENO); /* what a plugin prints must not spoil the caller's JSON */
    words->status = work(arg, socket);
    snprintf(words->error, sizeof words->error, "%s", host->last_error());
    words->returned = true;
    fflush(stdout);
    _exit(0);
}

plait_status plait_child_start(plait_child *child, plait_child_fn work, void *arg) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return PLAIT_FAIL("cannot start a process: %m");
    struct plait_last_words *words =
        mmap(NULL, sizeof *words, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    fflush(NULL);
    pid_t pid = words == MAP_FAILED ? -1 : fork();
    plait_status status = pid < 0 ? PLAIT_FAIL("cannot start a process: %m") : PLAIT_OK;
    close(ends[pid == 0 ? 0 : 1]);
    if (pid == 0)
        be_child(words, work, arg, ends[1]);
    if (status == PLAIT_OK) {
        *child = (plait_child){pid, ends[0], words};
        return PLAIT_OK;
    }
    close(ends[0]);
    if (words != MAP_FAILED)
        munmap(words, sizeof *words);
    return status;
}

/* The count of bytes, or 0 once the other end is closed, or -1 at the deadline. */
static ssize_t read_by(int socket, void *bytes, size_t length, double deadline) {
    for (;;) {
        double milliseconds = ceil(fmax(deadline - plait_seconds(), 0) * 1e3);
        int ready = poll(&(struct pollfd){socket, POLLIN}, 1, (int)fmin(milliseconds, INT_MAX));
        if (ready == 0 && milliseconds == 0)
            return -1;
        ssize_t count = ready > 0 ? read(socket, bytes, length) : -1;
        if (count >= 0 || (ready != 0 && errno != EINTR))
            return PLAIT_MAX(count, 0);
    }
}

bool plait_receive(int socket, void *bytes, size_t length, double seconds) {
    double deadline = plait_seconds() + seconds;
    for (size_t done = 0; done < length;) {
        ssize_t count = read_by(socket, (char *)bytes + done, length - done, deadline);
        if (count <= 0)
            return false;
        done += count;
    }
    return true;
}

bool plait_send(int socket, const void *bytes, size_t length) {
    for (size_t done = 0; done < length;) {
        ssize_t count = send(socket, (const char *)bytes + done, length - done, MSG_NOSIGNAL);
        if (count < 0 && errno != EINTR)
            return false;
        done += PLAIT_MAX(count, 0);
    }
    return true;
}

static plait_ending explain_ending(const struct plait_last_words *words, int how, bool was_killed) {
    if (words->returned) {
        plait_set_error("%s", words->error);
        return words->status == PLAIT_FAILED ? PLAIT_CHILD_FAILED : PLAIT_CHILD_DONE;
    }
    if (was_killed)
        plait_set_error("it did not end in time");
    else if (WIFSIGNALED(how))
        plait_set_error("it crashed: %s", strsignal(WTERMSIG(how)));
    else
        plait_set_error("it ended the process, with status %d", WEXITSTATUS(how));
    return was_killed ? PLAIT_CHILD_HUNG : PLAIT_CHILD_CRASHED;
}

plait_ending plait_child_finish(plait_child *child, double seconds) {
    if (!child->pid)
        return PLAIT_CHILD_DONE;
    shutdown(child->socket, SHUT_WR);
    double deadline = plait_seconds() + seconds;
    char unread[256];
    ssize_t count;
    while ((count = read_by(child->socket, unread, sizeof unread, deadline)) > 0)
        continue;
    kill(child->pid, SIGKILL); /* one that is already ending keeps its own status */
    int how = 0;
    while (waitpid(child->pid, &how, 0) < 0 && errno == EINTR)
        continue;
    bool was_killed = count < 0 && WIFSIGNALED(how) && WTERMSIG(how) == SIGKILL;
    plait_ending ending = explain_ending(child->last_words, how, was_killed);
    close(child->socket);
    munmap(child->last_words, sizeof *child->last_words);
    *child = (plait_child){0};
    return ending;
}
