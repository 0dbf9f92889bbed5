/* Behaviour that Linux documents, each case under the name of its page. It also passes when built for the host. */
#define _GNU_SOURCE
#include <errno.h>
#include <linux/net_tstamp.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static int failures;

#define CHECK(...) \
    ((__VA_ARGS__) ? 0 : (fprintf(stderr, "line %d: %s (%m)\n", __LINE__, #__VA_ARGS__), failures++))
#define FAILS(error, ...) ((__VA_ARGS__) == -1 && errno == error)

/* madvise(2): the advice applies to the mapped parts of a range with a hole. mlock(2): a range that wraps. */
static void ranges(void) {
    char *pages = mmap(0, 3 * 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    pages[0] = pages[2 * 4096] = 1;
    CHECK(munmap(pages + 4096, 4096) == 0);
    CHECK(FAILS(ENOMEM, madvise(pages, 3 * 4096, MADV_DONTNEED)));
    CHECK(pages[0] == 0 && pages[2 * 4096] == 0);
    CHECK(FAILS(EINVAL, madvise(pages, -4096, MADV_NORMAL)));
    CHECK(FAILS(EINVAL, munlock(pages, -4096)));
}

/* Whether a page can be written, which a call can tell without a signal. */
static int is_writable(char *page) { return syscall(SYS_getcwd, page, 4096) > 0; }

/* mprotect(2): PROT_GROWSDOWN reaches the start of a mapping that grows down, and suits no other. */
static void growth(void) {
    const int zeros = MAP_PRIVATE | MAP_ANONYMOUS, protection = PROT_READ | PROT_GROWSDOWN;
    char *plain = mmap(0, 6 * 4096, PROT_READ | PROT_WRITE, zeros, -1, 0), *stack = plain + 2 * 4096;
    CHECK(mmap(stack, 4 * 4096, PROT_READ | PROT_WRITE, zeros | MAP_FIXED | MAP_GROWSDOWN, -1, 0) == stack);
    CHECK(mprotect(stack + 2 * 4096, 4096, protection) == 0);
    CHECK(is_writable(stack - 4096) && !is_writable(stack) && !is_writable(stack + 2 * 4096));
    CHECK(is_writable(stack + 3 * 4096));
    CHECK(FAILS(EINVAL, mprotect(plain, 4096, protection)));
    CHECK(mprotect(plain, 0, protection) == 0);

    CHECK(munmap(stack - 4096, 4096) == 0);
    CHECK(FAILS(ENOMEM, mprotect(stack - 4096, 4096, protection)));
    CHECK(mprotect(stack - 4096, 2 * 4096, protection | PROT_WRITE) == 0);
    CHECK(is_writable(stack) && !is_writable(stack + 4096));

    /* The dynamic loader makes the first stack executable in this way. */
    CHECK(mprotect((void *)((uintptr_t)&plain & -4096), 4096, protection | PROT_WRITE | PROT_EXEC) == 0);
}

/* mremap(2): an old size of zero needs shared memory and MREMAP_MAYMOVE. Without the flag the page says EINVAL,
   but the kernel gives ENOMEM. */
static void duplicates(void) {
    char *shared = mmap(0, 4096, PROT_READ, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    char *private = mmap(0, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(FAILS(ENOMEM, (long)mremap(shared, 0, 4096, 0)));
    CHECK(FAILS(EINVAL, (long)mremap(private, 0, 4096, 0)));
    CHECK(FAILS(EINVAL, (long)mremap(private, 0, 4096, MREMAP_MAYMOVE)));
}

/* sched_setattr(2): a structure with fields that the kernel lacks is told the kernel's size. */
static void scheduling(void) {
    uint32_t attributes[256] = {sizeof attributes, [255] = 1};
    CHECK(FAILS(E2BIG, syscall(SYS_sched_setattr, 0, attributes, 0)));
    CHECK(attributes[0] >= 48 && attributes[0] < sizeof attributes);
}

/* nice(2): the error is EPERM, where that of setpriority(2) is EACCES. */
static void priority(void) {
#ifdef SYS_nice
    int status;
    if (fork() == 0) {
        setrlimit(RLIMIT_NICE, &(struct rlimit){0, 0});
        /* Root may raise its priority, and so may a root that has no other user to become. */
        if (geteuid() == 0 && setuid(65534) != 0) _exit(0);
        _exit(!FAILS(EPERM, syscall(SYS_nice, -1)));
    }
    CHECK(wait(&status) > 0 && status == 0);
#endif
}

/* The kernel's networking/timestamping.rst: a message that is sent holds 32 bits of flags, not times. */
static void timestamps(void) {
    struct sockaddr_in own = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int fd = socket(AF_INET, SOCK_DGRAM, 0);
    CHECK(bind(fd, (void *)&own, sizeof own) == 0 && getsockname(fd, (void *)&own, &(socklen_t){sizeof own}) == 0);
    union { struct cmsghdr header; char room[CMSG_SPACE(4)]; } control = {
        {.cmsg_len = CMSG_LEN(4), .cmsg_level = SOL_SOCKET, .cmsg_type = SO_TIMESTAMPING}};
    memcpy(CMSG_DATA(&control.header), &(uint32_t){SOF_TIMESTAMPING_TX_SOFTWARE}, 4);
    struct msghdr message = {&own, sizeof own, &(struct iovec){"x", 1}, 1, &control, sizeof control};
    CHECK(sendmsg(fd, &message, 0) == 1);

    /* ip(7) */
    int value = 0;
    CHECK(setsockopt(fd, IPPROTO_IP, IP_PASSSEC, &(int){1}, 4) == 0);
    CHECK(getsockopt(fd, IPPROTO_IP, IP_PASSSEC, &value, &(socklen_t){4}) == 0 && value == 1);
}

static volatile int code_seen;

static void note_code(int signal, siginfo_t *info, void *context) { code_seen = info->si_code; }

/* pidfd_send_signal(2): a process may send any si_code to itself, and to no other. */
static void fault_codes(void) {
    siginfo_t info = {.si_signo = SIGSEGV, .si_code = SEGV_ACCERR};
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = note_code, .sa_flags = SA_SIGINFO}, 0);
    pid_t child = fork();
    while (child == 0) pause();
    CHECK(FAILS(EPERM, syscall(SYS_pidfd_send_signal, syscall(SYS_pidfd_open, child, 0), SIGSEGV, &info, 0)));
    CHECK(kill(child, SIGKILL) == 0 && wait(0) == child);
    CHECK(syscall(SYS_pidfd_send_signal, syscall(SYS_pidfd_open, getpid(), 0), SIGSEGV, &info, 0) == 0);
    CHECK(code_seen == SEGV_ACCERR);
}

static stack_t stack_seen;

static void note_stack(int signal) { sigaltstack(0, &stack_seen); }

/* sigaltstack(2): SS_AUTODISARM clears the stack on entry to any handler. Only SA_SIGINFO's frame on m68k holds
   the settings to restore. */
static void disarming(void) {
    static char room[1 << 16];
    const int autodisarm = 1u << 31;
    for (int flags = 0; flags <= SA_SIGINFO; flags += SA_SIGINFO) {
        stack_t after, armed = {.ss_sp = room, .ss_flags = autodisarm, .ss_size = sizeof room};
        sigaction(SIGUSR1, &(struct sigaction){.sa_handler = note_stack, .sa_flags = SA_ONSTACK | flags}, 0);
        stack_seen = armed;
        CHECK(sigaltstack(&armed, 0) == 0 && raise(SIGUSR1) == 0 && stack_seen.ss_flags == SS_DISABLE);
        CHECK(sigaltstack(0, &after) == 0);
#ifdef __m68k__
        CHECK(after.ss_flags == (flags ? autodisarm : SS_DISABLE));
#endif
    }
}

int main(void) {
    alarm(60);
    ranges(), growth(), duplicates(), scheduling(), priority(), timestamps(), fault_codes(), disarming();
    return failures != 0;
}
