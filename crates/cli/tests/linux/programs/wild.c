/* System calls that are given pointers to nothing, to read-only memory, and to the very end of a mapping. */
#include "show.h"
#include <poll.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/uio.h>

#ifdef SYS_fstatat64
#define SYS_newfstatat SYS_fstatat64
#endif

static void written_to(void *wild) {
    int pair[2], epoll = epoll_create1(0);
    socketpair(AF_UNIX, SOCK_DGRAM, 0, pair);
    for (int count = 0; count < 3; count++) write(pair[1], "12345678", 8);
    epoll_ctl(epoll, EPOLL_CTL_ADD, pair[0], &(struct epoll_event){EPOLLIN});
    SHOW(epoll_wait(epoll, wild, 1, 0));
    SHOW(ioctl(pair[0], FIONREAD, wild));
    SHOW(read(pair[0], wild, 8));
    SHOW(readv(pair[0], &(struct iovec){wild, 8}, 1));
    SHOW(getsockname(pair[0], &(struct sockaddr){}, wild));
    SHOW(getsockopt(pair[0], SOL_SOCKET, SO_TYPE, wild, &(socklen_t){4}));
    SHOW(syscall(SYS_newfstatat, AT_FDCWD, ".", wild, 0));
    SHOW(syscall(SYS_statx, AT_FDCWD, ".", 0, 0, wild));
    SHOW(syscall(SYS_pipe2, wild, 0));
    SHOW(syscall(SYS_getcwd, wild, 4096));
    SHOW(syscall(SYS_getdents64, open(".", O_RDONLY), wild, 4096));
    SHOW(syscall(SYS_clock_gettime, CLOCK_REALTIME, wild));
    SHOW(syscall(SYS_uname, wild));
    SHOW(syscall(SYS_sysinfo, wild));
    SHOW(syscall(SYS_getrusage, 0, wild));
    SHOW(syscall(SYS_prlimit64, 0, 0, 0, wild));
    SHOW(syscall(SYS_rt_sigaction, SIGUSR1, 0, wild, 8));
    SHOW(syscall(SYS_rt_sigprocmask, SIG_BLOCK, 0, wild, 8));
    SHOW(readlink("/proc/self/exe", wild, 99));
    SHOW(poll(wild, 1, 0));
}

static void read_from(void *wild) {
    int pair[2];
    socketpair(AF_UNIX, SOCK_DGRAM, 0, pair);
    SHOW(write(pair[0], wild, 8));
    SHOW(writev(pair[0], wild, 1));
    SHOW(syscall(SYS_sendmsg, pair[0], wild, 0));
    SHOW(syscall(SYS_sendmmsg, pair[0], wild, 1, 0));
    SHOW(bind(pair[0], wild, 16));
    SHOW(open(wild, O_RDONLY));
    SHOW(mkdir(wild, 0));
    SHOW(execve(wild, 0, 0));
    SHOW(execve("/proc/self/exe", wild, 0));
    SHOW(execve("/proc/self/exe", (char *[]){wild, 0}, 0));
    SHOW(select(64, wild, 0, 0, &(struct timeval){}));
    SHOW(syscall(SYS_nanosleep, wild, 0));
    SHOW(syscall(SYS_rt_sigaction, SIGUSR1, wild, 0, 8));
    SHOW(syscall(SYS_sigaltstack, wild, 0));
    SHOW(syscall(SYS_fcntl, pair[0], F_SETLK, wild));
}

int main(void) {
    char *area = pages(2, PROT_READ | PROT_WRITE);
    memset(area, 'x', 4096);
    mprotect(area + 4096, 4096, PROT_NONE);
    void *places[] = {(void *)16, (void *)-2, area + 4096, area + 4094};
    for (int index = 0; index < 4; index++) read_from(places[index]), written_to(places[index]);
    written_to(pages(1, PROT_READ));
}
