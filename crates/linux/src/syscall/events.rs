//! Making the descriptors from which events are read.

use super::Call;
use super::files::host_flags;
use super::table::calls;
use crate::errno::Result;
use crate::host::sys;
use crate::signal::SET_BYTES;

calls! { c;
    284 inotify_init() => c.host(sys::inotify_init1(0));
    285 inotify_add_watch(fd: int, path: path, mask: hex) = inotify_add_watch;
    286 inotify_rm_watch(fd: int, watch: int) = inotify_rm_watch;
    317 signalfd(fd: int, set: addr, size: uint) => signalfd4(c, fd, set, size, 0);
    319 eventfd(count: uint) => c.host(sys::eventfd2(count, 0));
    323 signalfd4(fd: int, set: addr, size: uint, flags: hex);
    324 eventfd2(count: uint, flags: hex) => c.host(sys::eventfd2(count, host_flags(flags)));
    328 inotify_init1(flags: hex) = inotify_init1;
}

fn signalfd4(c: &Call, fd: i32, set: u32, size: u32, flags: u32) -> Result {
    c.host(sys::signalfd4(fd, &c.signal_set(set, size)?, SET_BYTES, flags))
}
