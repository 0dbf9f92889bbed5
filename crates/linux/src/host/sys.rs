//! The host's system calls, with the type of each argument. The types make these safe: each address through
//! which the host may write is that of a borrowed value of the right size, or lies in guest memory.
//!
//! Calls that change mappings are in [`crate::memory`], whose types own the pages.
#![allow(unsafe_code)]

use libc::*;

use super::{
    AddressBytes, FileHandle, HostEvent, HostInfo, Integer, IoVec, Sink, Source, StringList, Syscall, Text,
    Time, Usage, Word,
};

/// Declares calls as `NUMBER name(argument: Type, ...);`. An argument with no type is a number, and a slice, a
/// `Source` or a `Sink` is both an address and a length.
///
/// Where a command decides what the other arguments are, `where command: test` picks those that have these
/// types. Any other becomes -1, which the host refuses as it does any unknown command.
macro_rules! declare {
    ($(
        $number:ident $name:ident($($argument:ident $(: $type:ty)?),*) $(where $command:ident: $test:expr)?;
    )*) => {$(
        #[inline]
        pub fn $name<'a>($($argument: declare!(@type $($type)?)),*) -> Syscall<'a> {
            $(let $command = if $test { $command } else { -1 };)?
            // SAFETY: the row gives each argument the type that the host expects, and borrows it for `'a`.
            unsafe { Syscall::new($number, ($($argument,)*)) }
        }
    )*};
    (@type) => { impl Integer + 'a };
    (@type $type:ty) => { $type };
}

// Descriptors and their data.
declare! {
    SYS_close close(fd);
    SYS_close_range close_range(first, last, flags);
    SYS_copy_file_range copy_file_range(
        from, start: Option<&'a mut i64>, to, end: Option<&'a mut i64>, count, flags
    );
    SYS_dup dup(fd);
    SYS_dup3 dup3(old, new, flags);
    SYS_fadvise64 fadvise64(fd, offset, length, advice);
    SYS_fallocate fallocate(fd, mode, offset, length);
    SYS_fcntl fcntl(fd, command: i32, argument)
        where command: matches!(command, F_DUPFD..=F_SETFL | F_SETOWN..=F_GETSIG | F_SETLEASE..=F_GET_SEALS);
    SYS_fcntl fcntl_lock(fd, command: i32, lock: &'a mut libc::flock)
        where command: matches!(command, F_GETLK..=F_SETLKW | F_OFD_GETLK..=F_OFD_SETLKW);
    SYS_fcntl fcntl_owner(fd, command: i32, owner: &'a mut [i32; 2])
        where command: matches!(command, F_SETOWN_EX | F_GETOWN_EX);
    SYS_fdatasync fdatasync(fd);
    SYS_flock flock(fd, operation);
    SYS_fsync fsync(fd);
    SYS_ftruncate ftruncate(fd, length);
    SYS_lseek lseek(fd, offset, whence);
    SYS_memfd_create memfd_create(name: impl Text + 'a, flags);
    SYS_pipe2 pipe2(ends: &'a mut [i32; 2], flags);
    SYS_pread64 pread64(fd, buffer: impl Sink + 'a, offset);
    SYS_preadv preadv(fd, vectors: &'a [IoVec], offset);
    SYS_preadv2 preadv2(fd, vectors: &'a [IoVec], offset, unused, flags);
    SYS_pwrite64 pwrite64(fd, buffer: impl Source + 'a, offset);
    SYS_pwritev pwritev(fd, vectors: &'a [IoVec], offset);
    SYS_pwritev2 pwritev2(fd, vectors: &'a [IoVec], offset, unused, flags);
    SYS_read read(fd, buffer: impl Sink + 'a);
    SYS_readahead readahead(fd, offset, count);
    SYS_readv readv(fd, vectors: &'a [IoVec]);
    SYS_sendfile sendfile(to, from, offset: Option<&'a mut i64>, count);
    SYS_splice splice(from, start: Option<&'a mut i64>, to, end: Option<&'a mut i64>, count, flags);
    SYS_sync sync();
    SYS_sync_file_range sync_file_range(fd, offset, length, flags);
    SYS_syncfs syncfs(fd);
    SYS_tee tee(from, to, count, flags);
    SYS_vmsplice vmsplice(fd, vectors: &'a [IoVec], flags);
    SYS_write write(fd, buffer: impl Source + 'a);
    SYS_writev writev(fd, vectors: &'a [IoVec]);
}

// Names and attributes of files.
declare! {
    SYS_chdir chdir(path: impl Text + 'a);
    SYS_faccessat faccessat(dirfd, path: impl Text + 'a, mode);
    SYS_faccessat2 faccessat2(dirfd, path: impl Text + 'a, mode, flags);
    SYS_fchdir fchdir(fd);
    SYS_fchmod fchmod(fd, mode);
    SYS_fchmodat fchmodat(dirfd, path: impl Text + 'a, mode);
    SYS_fchown fchown(fd, user, group);
    SYS_fchownat fchownat(dirfd, path: impl Text + 'a, user, group, flags);
    SYS_fgetxattr fgetxattr(fd, name: impl Text + 'a, value: impl Sink + 'a);
    SYS_flistxattr flistxattr(fd, list: impl Sink + 'a);
    SYS_fremovexattr fremovexattr(fd, name: impl Text + 'a);
    SYS_fsetxattr fsetxattr(fd, name: impl Text + 'a, value: impl Source + 'a, flags);
    SYS_fstat fstat(fd, status: &'a mut libc::stat);
    SYS_fstatfs fstatfs(fd, status: &'a mut [u64; 15]);
    SYS_getcwd getcwd(buffer: impl Sink + 'a);
    SYS_getdents64 getdents64(fd, buffer: &'a mut [u8]);
    SYS_getxattr getxattr(path: impl Text + 'a, name: impl Text + 'a, value: impl Sink + 'a);
    SYS_lgetxattr lgetxattr(path: impl Text + 'a, name: impl Text + 'a, value: impl Sink + 'a);
    SYS_linkat linkat(from, old: impl Text + 'a, to, new: impl Text + 'a, flags);
    SYS_listxattr listxattr(path: impl Text + 'a, list: impl Sink + 'a);
    SYS_llistxattr llistxattr(path: impl Text + 'a, list: impl Sink + 'a);
    SYS_lremovexattr lremovexattr(path: impl Text + 'a, name: impl Text + 'a);
    SYS_lsetxattr lsetxattr(path: impl Text + 'a, name: impl Text + 'a, value: impl Source + 'a, flags);
    SYS_mkdirat mkdirat(dirfd, path: impl Text + 'a, mode);
    SYS_mknodat mknodat(dirfd, path: impl Text + 'a, mode, device);
    SYS_name_to_handle_at name_to_handle_at(
        dirfd, path: impl Text + 'a, handle: &'a mut FileHandle, mount: &'a mut u64, flags
    );
    SYS_newfstatat newfstatat(dirfd, path: impl Text + 'a, status: &'a mut libc::stat, flags);
    SYS_open_by_handle_at open_by_handle_at(mount, handle: &'a FileHandle, flags);
    SYS_openat openat(dirfd, path: impl Text + 'a, flags, mode);
    SYS_readlinkat readlinkat(dirfd, path: impl Text + 'a, buffer: impl Sink + 'a);
    SYS_removexattr removexattr(path: impl Text + 'a, name: impl Text + 'a);
    SYS_renameat2 renameat2(from, old: impl Text + 'a, to, new: impl Text + 'a, flags);
    SYS_setxattr setxattr(path: impl Text + 'a, name: impl Text + 'a, value: impl Source + 'a, flags);
    SYS_statfs statfs(path: impl Text + 'a, status: &'a mut [u64; 15]);
    SYS_statx statx(dirfd, path: impl Text + 'a, flags, mask, status: &'a mut [u8; 256]);
    SYS_symlinkat symlinkat(target: impl Text + 'a, dirfd, path: impl Text + 'a);
    SYS_truncate truncate(path: impl Text + 'a, length);
    SYS_umask umask(mask);
    SYS_unlinkat unlinkat(dirfd, path: impl Text + 'a, flags);
    SYS_utimensat utimensat(dirfd, path: impl Text + 'a, times: Option<&'a [Time; 2]>, flags);
}

// Waiting, signals and time. The host only reads the word of a futex, so its address is a plain number.
declare! {
    SYS_clock_adjtime clock_adjtime(clock, state: &'a mut [i64; 26]);
    SYS_clock_getres clock_getres(clock, resolution: &'a mut Time);
    SYS_clock_nanosleep clock_nanosleep(clock, flags, time: &'a Time, left: Option<&'a mut Time>);
    SYS_clock_settime clock_settime(clock, time: &'a Time);
    SYS_epoll_create1 epoll_create1(flags);
    SYS_epoll_ctl epoll_ctl(epoll, operation, fd, event: Option<&'a epoll_event>);
    SYS_epoll_pwait epoll_pwait(epoll, events: &'a mut [epoll_event], timeout, mask: Option<&'a u64>, size);
    SYS_eventfd2 eventfd2(count, flags);
    SYS_futex futex_wait(word, operation: i32, value, timeout: Option<&'a Time>, unused, bits)
        where operation: matches!(operation & FUTEX_CMD_MASK, FUTEX_WAIT | FUTEX_WAIT_BITSET);
    SYS_futex futex_wake(word, operation: i32, count, requeue_count, other, third)
        where operation: matches!(
            operation & FUTEX_CMD_MASK,
            FUTEX_WAKE | FUTEX_WAKE_BITSET | FUTEX_REQUEUE | FUTEX_CMP_REQUEUE
        );
    SYS_getitimer getitimer(which, times: &'a mut [Time; 2]);
    SYS_inotify_add_watch inotify_add_watch(fd, path: impl Text + 'a, mask);
    SYS_inotify_init1 inotify_init1(flags);
    SYS_inotify_rm_watch inotify_rm_watch(fd, watch);
    SYS_kill kill(process, signal);
    SYS_pidfd_send_signal pidfd_send_signal(fd, signal, info: Option<&'a HostInfo>, flags);
    SYS_ppoll ppoll(fds: &'a mut [pollfd], timeout: Option<&'a mut Time>, mask: Option<&'a u64>, size);
    SYS_rt_sigpending rt_sigpending(set: &'a mut u64, size);
    SYS_rt_sigprocmask rt_sigprocmask(how, new: &'a u64, old: Option<&'a mut u64>, size);
    SYS_rt_sigqueueinfo rt_sigqueueinfo(process, signal, info: &'a HostInfo);
    SYS_rt_sigsuspend rt_sigsuspend(mask: Option<&'a u64>, size);
    SYS_rt_sigtimedwait rt_sigtimedwait(set: &'a u64, info: &'a mut HostInfo, timeout: Option<&'a Time>, size);
    SYS_rt_tgsigqueueinfo rt_tgsigqueueinfo(process, thread, signal, info: &'a HostInfo);
    SYS_setitimer setitimer(which, new: Option<&'a [Time; 2]>, old: &'a mut [Time; 2]);
    SYS_settimeofday settimeofday(time: Option<&'a Time>, zone: Option<&'a [i32; 2]>);
    SYS_signalfd4 signalfd4(fd, set: &'a u64, size, flags);
    SYS_tgkill tgkill(process, thread, signal);
    SYS_timer_create timer_create(clock, event: Option<&'a HostEvent>, id: &'a mut i32);
    SYS_timer_delete timer_delete(id);
    SYS_timer_getoverrun timer_getoverrun(id);
    SYS_timer_gettime timer_gettime(id, times: &'a mut [Time; 2]);
    SYS_timer_settime timer_settime(id, flags, new: Option<&'a [Time; 2]>, old: &'a mut [Time; 2]);
    SYS_timerfd_create timerfd_create(clock, flags);
    SYS_timerfd_gettime timerfd_gettime(fd, times: &'a mut [Time; 2]);
    SYS_timerfd_settime timerfd_settime(fd, flags, new: Option<&'a [Time; 2]>, old: &'a mut [Time; 2]);
    SYS_times times(times: &'a mut [i64; 4]);
    SYS_tkill tkill(thread, signal);
}

// Processes, their identities and their limits.
declare! {
    SYS_capget capget(header: &'a mut [u32; 2], sets: Option<&'a mut [u32; 6]>);
    SYS_capset capset(header: &'a mut [u32; 2], sets: &'a [u32; 6]);
    SYS_execveat execveat(
        dirfd, path: impl Text + 'a, arguments: &'a StringList, environment: &'a StringList, flags
    );
    SYS_exit exit(status);
    SYS_getcpu getcpu(cpu: &'a mut u32, node: &'a mut u32);
    SYS_getegid getegid();
    SYS_geteuid geteuid();
    SYS_getgid getgid();
    SYS_getpgid getpgid(process);
    SYS_getpid getpid();
    SYS_getppid getppid();
    SYS_getpriority getpriority(kind, whose);
    SYS_getresgid getresgid(real: &'a mut u32, effective: &'a mut u32, saved: &'a mut u32);
    SYS_getresuid getresuid(real: &'a mut u32, effective: &'a mut u32, saved: &'a mut u32);
    SYS_getrusage getrusage(whose, usage: &'a mut Usage);
    SYS_getsid getsid(process);
    SYS_gettid gettid();
    SYS_getuid getuid();
    SYS_ioprio_get ioprio_get(kind, whose);
    SYS_ioprio_set ioprio_set(kind, whose, priority);
    SYS_kcmp kcmp(first, second, kind: i32, one, other) where kind: kind < KCMP_EPOLL_TFD;
    SYS_kcmp kcmp_epoll(first, second, kind: i32, fd, slot: &'a [u32; 3]) where kind: kind == KCMP_EPOLL_TFD;
    SYS_membarrier membarrier(command, flags, cpu);
    SYS_mlock2 mlock2(address, length, flags);
    SYS_munlock munlock(address, length);
    SYS_munlockall munlockall();
    SYS_personality personality(persona);
    SYS_pidfd_getfd pidfd_getfd(process, fd, flags);
    SYS_pidfd_open pidfd_open(process, flags);
    SYS_prctl prctl(option: i32, first, second, third, fourth) where option: takes_numbers(option);
    SYS_prctl prctl_get_int(option: i32, value: &'a mut i32)
        where option: matches!(option, PR_GET_PDEATHSIG | PR_GET_CHILD_SUBREAPER);
    SYS_prctl prctl_get_name(option: i32, name: &'a mut [u8; 16]) where option: option == PR_GET_NAME;
    SYS_prctl prctl_set_name(option: i32, name: impl Text + 'a) where option: option == PR_SET_NAME;
    SYS_prlimit64 prlimit64(process, resource, new: Option<&'a [u64; 2]>, old: Option<&'a mut [u64; 2]>);
    SYS_sched_get_priority_max sched_get_priority_max(policy);
    SYS_sched_get_priority_min sched_get_priority_min(policy);
    SYS_sched_getattr sched_getattr(thread, attributes: &'a mut [u8], flags);
    SYS_sched_getparam sched_getparam(thread, priority: Option<&'a mut i32>);
    SYS_sched_getscheduler sched_getscheduler(thread);
    SYS_sched_rr_get_interval sched_rr_get_interval(thread, interval: &'a mut Time);
    SYS_sched_setattr sched_setattr(thread, attributes: &'a mut [u8; 4096], flags);
    SYS_sched_setparam sched_setparam(thread, priority: Option<&'a i32>);
    SYS_sched_setscheduler sched_setscheduler(thread, policy, priority: Option<&'a i32>);
    SYS_sched_yield sched_yield();
    SYS_setfsgid setfsgid(group);
    SYS_setfsuid setfsuid(user);
    SYS_setgid setgid(group);
    SYS_setpgid setpgid(process, group);
    SYS_setpriority setpriority(kind, whose, priority);
    SYS_setregid setregid(real, effective);
    SYS_setresgid setresgid(real, effective, saved);
    SYS_setresuid setresuid(real, effective, saved);
    SYS_setreuid setreuid(real, effective);
    SYS_setsid setsid();
    SYS_setuid setuid(user);
    SYS_wait4 wait4(process, status: &'a mut i32, options, usage: &'a mut Usage);
    SYS_waitid waitid(kind, id, info: &'a mut HostInfo, options, usage: &'a mut Usage);
}

// The machine.
declare! {
    SYS_acct acct(path: impl Text + 'a);
    SYS_chroot chroot(path: impl Text + 'a);
    SYS_getrandom getrandom(buffer: impl Sink + 'a, flags);
    SYS_mount mount(
        source: impl Text + 'a, target: impl Text + 'a, kind: impl Text + 'a, flags, options: impl Text + 'a
    );
    SYS_pivot_root pivot_root(new: impl Text + 'a, old: impl Text + 'a);
    SYS_setdomainname setdomainname(name: impl Source + 'a);
    SYS_sethostname sethostname(name: impl Source + 'a);
    SYS_setns setns(fd, kind);
    SYS_swapoff swapoff(path: impl Text + 'a);
    SYS_swapon swapon(path: impl Text + 'a, flags);
    SYS_sysinfo sysinfo(info: &'a mut libc::sysinfo);
    SYS_syslog syslog(action, buffer: impl Sink + 'a);
    SYS_umount2 umount2(path: impl Text + 'a, flags);
    SYS_uname uname(names: &'a mut [[u8; 65]; 6]);
    SYS_unshare unshare(flags);
    SYS_vhangup vhangup();
}

// Sockets and IPC.
declare! {
    SYS_accept4 accept4(fd, peer: &'a mut AddressBytes, length: &'a mut u32, flags);
    SYS_bind bind(fd, address: &'a [u8]);
    SYS_connect connect(fd, address: &'a [u8]);
    SYS_getpeername getpeername(fd, address: &'a mut AddressBytes, length: &'a mut u32);
    SYS_getsockname getsockname(fd, address: &'a mut AddressBytes, length: &'a mut u32);
    SYS_listen listen(fd, backlog);
    SYS_mq_getsetattr mq_getsetattr(fd, new: Option<&'a [i64; 8]>, old: &'a mut [i64; 8]);
    SYS_mq_notify mq_notify(fd, event: Option<&'a HostEvent>);
    SYS_mq_open mq_open(name: impl Text + 'a, flags, mode, attributes: Option<&'a [i64; 8]>);
    SYS_mq_timedreceive mq_timedreceive(
        fd, text: impl Sink + 'a, priority: &'a mut u32, deadline: Option<&'a Time>
    );
    SYS_mq_timedsend mq_timedsend(fd, text: impl Source + 'a, priority, deadline: Option<&'a Time>);
    SYS_mq_unlink mq_unlink(name: impl Text + 'a);
    SYS_msgctl msgctl(id, command: i32, status: &'a mut msqid_ds)
        where command: matches!(command, IPC_RMID | IPC_SET | IPC_STAT | MSG_STAT | MSG_STAT_ANY);
    SYS_msgctl msgctl_info(id, command: i32, info: &'a mut [i32; 8])
        where command: matches!(command, IPC_INFO | MSG_INFO);
    SYS_msgget msgget(key, flags);
    SYS_recvfrom recvfrom(fd, buffer: impl Sink + 'a, flags, peer: &'a mut AddressBytes, length: &'a mut u32);
    SYS_semctl semctl(id, number, command: i32, value)
        where command: matches!(command, IPC_RMID | GETPID | GETVAL | GETNCNT | GETZCNT | SETVAL);
    SYS_semctl semctl_info(id, number, command: i32, info: &'a mut [i32; 10])
        where command: matches!(command, IPC_INFO | SEM_INFO);
    SYS_semctl semctl_set_all(id, number, command: i32, values: &'a [u16]) where command: command == SETALL;
    SYS_semctl semctl_status(id, number, command: i32, status: &'a mut semid_ds)
        where command: matches!(command, IPC_SET | IPC_STAT | SEM_STAT | SEM_STAT_ANY);
    SYS_semget semget(key, count, flags);
    SYS_semtimedop semtimedop(id, operations: &'a [[u16; 3]], timeout: Option<&'a Time>);
    SYS_sendto sendto(fd, buffer: impl Source + 'a, flags, peer: Option<&'a [u8]>);
    SYS_shmctl shmctl(id, command: i32, status: &'a mut shmid_ds)
        where command: matches!(command, IPC_RMID | IPC_SET | IPC_STAT | SHM_LOCK..=SHM_STAT | SHM_STAT_ANY);
    SYS_shmctl shmctl_info(id, command: i32, info: &'a mut [u64; 9])
        where command: matches!(command, IPC_INFO | SHM_INFO);
    SYS_shmget shmget(key, size, flags);
    SYS_shutdown shutdown(fd, how);
    SYS_socket socket(family, kind, protocol);
    SYS_socketpair socketpair(family, kind, protocol, fds: &'a mut [i32; 2]);
}

// Commands that the `libc` crate lacks.
const F_GETSIG: i32 = 11;
pub const F_SETOWN_EX: i32 = 15;
pub const F_GETOWN_EX: i32 = 16;
pub const KCMP_EPOLL_TFD: i32 = 7;
pub const MSG_STAT_ANY: i32 = 13;
pub const SHM_STAT: i32 = 13;
pub const SHM_INFO: i32 = 14;
pub const SHM_STAT_ANY: i32 = 15;

/// Whether an option of `prctl` takes no pointer, and means the same for the emulator as for its guest.
fn takes_numbers(option: i32) -> bool {
    matches!(
        option,
        PR_SET_PDEATHSIG
            | PR_GET_DUMPABLE
            | PR_SET_DUMPABLE
            | PR_GET_KEEPCAPS
            | PR_SET_KEEPCAPS
            | PR_CAPBSET_READ
            | PR_CAPBSET_DROP
            | PR_GET_SECUREBITS
            | PR_SET_SECUREBITS
            | PR_GET_TIMERSLACK
            | PR_SET_TIMERSLACK
            | PR_SET_CHILD_SUBREAPER
            | PR_GET_NO_NEW_PRIVS
            | PR_SET_NO_NEW_PRIVS
            | PR_CAP_AMBIENT
    )
}

// The calls from here on give a buffer's size in a way that a row cannot express.

pub fn getgroups(groups: &mut [u32]) -> Syscall<'_> {
    // SAFETY: the count is that of the slice.
    unsafe { Syscall::new(SYS_getgroups, (groups.len(), groups.as_mut_ptr())) }
}

pub fn setgroups(groups: &[u32]) -> Syscall<'_> {
    // SAFETY: the host only reads.
    unsafe { Syscall::new(SYS_setgroups, (groups.len(), groups.as_ptr())) }
}

pub fn sched_getaffinity(thread: i32, mask: &mut [u32]) -> Syscall<'_> {
    // SAFETY: the size is that of the slice.
    unsafe { Syscall::new(SYS_sched_getaffinity, (thread, size_of_val(mask), mask.as_mut_ptr())) }
}

pub fn sched_setaffinity(thread: i32, mask: &[u32]) -> Syscall<'_> {
    // SAFETY: the host only reads.
    unsafe { Syscall::new(SYS_sched_setaffinity, (thread, size_of_val(mask), mask.as_ptr())) }
}

/// `message` is a `long` for its type, and then its text. The host refuses one that is too short for that.
pub fn msgsnd(id: i32, message: &[u8], flags: u32) -> Syscall<'_> {
    let length = message.len().wrapping_sub(size_of::<c_long>());
    // SAFETY: the host only reads.
    unsafe { Syscall::new(SYS_msgsnd, (id, message.as_ptr(), length, flags)) }
}

/// `message` is as for [`msgsnd`].
pub fn msgrcv(id: i32, message: &mut [u8], kind: i32, flags: u32) -> Syscall<'_> {
    let length = message.len().wrapping_sub(size_of::<c_long>());
    // SAFETY: the length leaves room for the type, or else is negative and is refused.
    unsafe { Syscall::new(SYS_msgrcv, (id, message.as_mut_ptr(), length, kind, flags)) }
}

/// `FIONREAD`.
pub fn bytes_to_read(fd: i32, count: &mut i32) -> Syscall<'_> {
    // SAFETY: the request writes an `int`.
    unsafe { Syscall::new(SYS_ioctl, (fd, FIONREAD as u32, count)) }
}

/// The last argument of [`pselect6`].
#[repr(C)]
pub struct SelectMask<'a> {
    pub set: Option<&'a u64>,
    pub size: Word,
}

/// An empty set stands for null. Descriptors beyond the last whole 64 bits of the shortest other are ignored.
pub fn pselect6<'a>(
    count: u32,
    sets: &'a mut [Vec<u32>; 3],
    timeout: Option<&'a mut Time>,
    mask: &'a SelectMask,
) -> Syscall<'a> {
    let capacities = sets.iter().filter(|set| !set.is_empty()).map(|set| set.len() / 2 * 64);
    let count = capacities.fold(count as usize, usize::min);
    let [reading, writing, urgent] =
        sets.each_mut().map(|set| if set.is_empty() { std::ptr::null_mut() } else { set.as_mut_ptr() });
    // SAFETY: each set has a bit for each descriptor, in whole words of the host's.
    unsafe { Syscall::new(SYS_pselect6, (count, reading, writing, urgent, timeout, &raw const *mask)) }
}

/// `mmap` at an address that the host chooses, so that nothing is replaced.
pub fn mmap_anywhere(length: usize, protection: i32, flags: i32, fd: i32, offset: u64) -> Syscall<'static> {
    // SAFETY: without `MAP_FIXED`, the host takes unused addresses.
    unsafe { Syscall::new(SYS_mmap, (0, length, protection, flags & !MAP_FIXED, fd, offset)) }
}

/// `shmat` at an address that the host chooses.
pub fn shmat_anywhere(id: u32, flags: i32) -> Syscall<'static> {
    // SAFETY: given null, the host takes unused addresses.
    unsafe { Syscall::new(SYS_shmat, (id, 0, flags)) }
}

#[cfg(test)]
mod tests {
    use crate::errno::{EINVAL, ENOSYS};

    #[test]
    fn a_command_that_writes_through_a_pointer_is_refused_with_a_number() {
        let mut value = [7i32; 2];
        let address = value.as_mut_ptr().expose_provenance();
        let file = std::fs::File::open("/").unwrap();
        let fd = std::os::fd::AsRawFd::as_raw_fd(&file);
        assert_eq!(super::fcntl(fd, super::F_GETOWN_EX, address).run(), Err(EINVAL));
        assert_eq!(super::prctl(libc::PR_GET_PDEATHSIG, address, 0, 0, 0).run(), Err(EINVAL));
        assert_eq!(super::futex_wake(address, libc::FUTEX_WAKE_OP, 0, 0, address, 0).run(), Err(ENOSYS));
        assert_eq!(value, [7; 2]);
    }
}
