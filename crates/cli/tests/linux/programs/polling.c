#include "show.h"
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/select.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>

static int ends[2];
static volatile int caught;
static void note(int signal) { caught++; }

static void select_and_poll(void) {
    fd_set reading, writing;
    struct timeval timeout = {0, 1000};
    FD_ZERO(&reading);
    FD_SET(dup2(ends[0], 37), &reading);
    SHOW(select(38, &reading, 0, 0, &timeout) + timeout.tv_usec + FD_ISSET(37, &reading));
    SHOW(write(ends[1], "x", 1));
    FD_SET(37, &reading);
    writing = reading;
    FD_SET(dup2(ends[1], 70), &writing);
    SHOW(select(71, &reading, &writing, 0, 0));
    SHOW(FD_ISSET(37, &reading) * 100 + FD_ISSET(37, &writing) * 10 + FD_ISSET(70, &writing));
    struct pollfd fds[] = {{ends[0], POLLIN | POLLOUT}, {ends[1], POLLOUT | POLLWRBAND}, {99, POLLIN}, {-1, POLLIN}};
    SHOW(poll(fds, 4, -1));
    for (int index = 0; index < 4; index++) SHOW(fds[index].revents);
}

/* A program may pass its limit on descriptors as the count, with sets of the usual size side by side. */
static void select_with_a_large_count(void) {
    static fd_set sets[8];
    FD_SET(ends[0], &sets[1]);
    FD_SET(ends[1], &sets[1]);
    FD_SET(ends[1], &sets[0]);
    SHOW(select(4096, &sets[1], &sets[0], 0, 0));
    SHOW(FD_ISSET(ends[0], &sets[1]) * 10 + FD_ISSET(ends[1], &sets[1]));
}

static void waits_with_a_mask(int epoll) {
    sigset_t blocked = only(SIGUSR1), other = only(SIGUSR2), after;
    handle(SIGUSR1, note, SA_RESTART);
    sigprocmask(SIG_BLOCK, &blocked, 0);
    SHOW(raise(SIGUSR1) ?: ppoll(0, 0, 0, &other));
    SHOW(raise(SIGUSR1) ?: pselect(0, 0, 0, 0, 0, &other));
    SHOW(raise(SIGUSR1) ?: epoll_pwait(epoll, &(struct epoll_event){}, 1, -1, &other));
    SHOW(sigprocmask(SIG_BLOCK, 0, &after) ?: caught * 10 + sigismember(&after, SIGUSR1));
}

static void descriptors_of_events(void) {
    uint64_t count = 0x100000002;
    int fd = eventfd(3, EFD_NONBLOCK);
    SHOW(write(fd, &count, 8));
    SHOW(read(dup(fd), &count, 8) < 0 ? -1 : count);
    SHOW(read(fd, &count, 8));
    /* The number is used again, for plain bytes. */
    char text[9] = {0};
    SHOW(dup2(ends[1], fd) < 0 ?: write(fd, "12345678", 8) < 0 ?: read(ends[0], text, 8));
    TEXT(text);
    fd = timerfd_create(CLOCK_MONOTONIC, 0);
    SHOW(timerfd_settime(fd, 0, &(struct itimerspec){.it_value = {0, 1000}}, 0));
    SHOW(read(fd, &count, 8) < 0 ? -1 : count);
    struct signalfd_siginfo info;
    sigset_t set = only(SIGUSR1);
    fd = signalfd(-1, &set, 0);
    sigqueue(getpid(), SIGUSR1, (union sigval){.sival_int = 1234});
    SHOW(read(fd, &info, sizeof info));
    dprintf(1, "%d %d %d %d\n", info.ssi_signo, info.ssi_code, info.ssi_int, info.ssi_pid == getpid());
    struct { struct inotify_event head; char name[100]; } event;
    fd = inotify_init1(IN_CLOEXEC);
    SHOW(inotify_add_watch(fd, ".", IN_CREATE));
    SHOW(mkdir("watched", 0700) ?: read(fd, &event, sizeof event));
    dprintf(1, "%d %x %d %s\n", event.head.wd, event.head.mask, event.head.len, event.name);
}

int main(void) {
    struct epoll_event events[3];
    SHOW(pipe2(ends, O_NONBLOCK));
    select_and_poll();
    select_with_a_large_count();
    int epoll = epoll_create1(0);
    for (int end = 0; end < 2; end++)
        SHOW(epoll_ctl(epoll, EPOLL_CTL_ADD, ends[end],
                       &(struct epoll_event){EPOLLIN | EPOLLOUT | EPOLLONESHOT, {.u64 = 0x1122334455667700 + end}}));
    SHOW(epoll_wait(epoll, events, 3, -1));
    for (int index = 0; index < 2; index++) dprintf(1, "%x %llx\n", events[index].events, (long long)events[index].data.u64);
    SHOW(epoll_ctl(epoll, EPOLL_CTL_DEL, ends[0], 0) ?: epoll_wait(epoll, events, 3, 1));
    waits_with_a_mask(epoll);
    descriptors_of_events();
}
