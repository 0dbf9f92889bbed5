#include "show.h"
#include <setjmp.h>

static sigjmp_buf back;
static void leave(int signal, siginfo_t *info, void *context) { siglongjmp(back, signal * 100 + info->si_code); }

/* Zero, or the signal and its code. */
static int fault_of(volatile char *place, int writes) {
    int fault = sigsetjmp(back, 1);
    if (!fault) writes ? (*place = 1) : *place;
    return fault;
}

static void anonymous(void) {
    char *area = pages(4, PROT_READ | PROT_WRITE), resident[4];
    strcpy(area, "kept");
    SHOW(mprotect(area + 4096, 4096, PROT_READ) ?: munmap(area + 8192, 4096));
    for (int page = 0; page < 4; page++) SHOW(fault_of(area + page * 4096 + 9, 0) * 10000 + fault_of(area + page * 4096 + 9, 1));
    SHOW(mprotect(area, 4 * 4096, PROT_READ | PROT_WRITE));
    SHOW(munmap(area + 1, 1));
    SHOW(munlock(area + 8192, 1));
    SHOW(mlock(area + 9, 1) ?: munlock(area + 9, 1));
    SHOW(mincore(area, 4096, (void *)resident) ?: resident[0] & 1);
    SHOW((long)mmap(area, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0));
    SHOW((long)mremap(area, 4096, 8192, 0));
    char *moved = mremap(area, 4096, 1 << 20, MREMAP_MAYMOVE);
    TEXT(moved);
    SHOW(fault_of(area, 0) + fault_of(moved + (1 << 20) - 1, 1));
    SHOW(madvise(moved, 4096, MADV_DONTNEED) ?: moved[0]);
    char *end = sbrk(100000);
    SHOW(fault_of(end + 99999, 1) ?: brk(end) ?: fault_of(end + 99999, 0));
    char *large = malloc(1 << 30);
    SHOW(fault_of(large + (1 << 30) - 1, 1));
}

static void of_files(void) {
    char byte;
    int fd = open("mapped", O_RDWR | O_CREAT, 0600);
    SHOW(pwrite(fd, "second", 6, 4096));
    char *shared = mmap(0, 8192, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 4096);
    char *private = mmap(0, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 4096);
    private[0] = 'p';
    SHOW(IN_CHILD(shared[1] = 'E') ?: msync(shared, 4096, MS_SYNC) ?: pread(fd, &byte, 1, 4097) * byte);
    TEXT(shared);
    TEXT(private);
    SHOW(fault_of(shared + 4096, 0));
    SHOW(ftruncate(fd, 3 * 4096) ?: fault_of(shared + 4096, 1));
    SHOW((long)mmap(0, 4096, PROT_WRITE, MAP_SHARED, open("mapped", O_RDONLY), 0));
    SHOW((long)mmap(0, 4096, PROT_READ, MAP_PRIVATE, 99, 0));
}

/* Linux finds that the file cannot be mapped only after it has cleared the place. */
static void refused_late(void) {
    char *area = pages(1, PROT_READ | PROT_WRITE);
    SHOW((long)mmap(area, 4096, PROT_READ, MAP_PRIVATE | MAP_FIXED, open("/proc/version", O_RDONLY), 0));
    SHOW(fault_of(area, 0));
}

int main(void) {
    handle(SIGSEGV, leave, SA_SIGINFO);
    handle(SIGBUS, leave, SA_SIGINFO);
    anonymous();
    of_files();
    refused_late();
}
