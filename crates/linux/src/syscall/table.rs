//! How system calls are declared, and their arguments read.

use std::ffi::CString;

use super::Call;
use crate::errno::Result;
use crate::memory::{GuestBuffer, GuestString};
use crate::sysroot::{Intent, Symlink};

/// Declares a group of calls, each as `NUMBER name(argument: kind, ...)`, where a kind is a method of
/// [`Arguments`]. What follows says how the call is made:
///
/// - `= function;` passes the arguments to that function of [`sys`](crate::host::sys);
/// - `=> expression;` gives the result;
/// - a bare `;` passes the [`Call`] and the arguments to the module's function of the same name.
macro_rules! calls {
    ($call:ident; $(
        $number:literal $name:ident ($($argument:ident: $kind:ident),*) $(= $host:ident)? $(=> $body:expr)?;
    )*) => {
        pub const GROUP: super::table::Group = super::table::Group { make, signature };

        #[allow(unused_mut, unused_variables, clippy::redundant_closure_call, reason = "the rows differ")]
        fn make($call: &mut super::Call) -> Option<$crate::errno::Result> {
            Some(match $call.number {
                $($number => (|| {
                    let mut arguments = super::table::Arguments::new($call);
                    $(let $argument = arguments.$kind()?;)*
                    super::table::calls!(@body $call $name [$($argument)*] $(= $host)? $(=> $body)?)
                })(),)*
                _ => return None,
            })
        }

        fn signature(number: u32) -> Option<&'static str> {
            Some(match number {
                $($number => concat!(stringify!($name) $(, " ", stringify!($kind))*),)*
                _ => return None,
            })
        }
    };
    (@body $call:ident $name:ident [$($argument:ident)*] = $host:ident) => {
        $call.host($crate::host::sys::$host($(super::table::ForHost::for_host(&$argument)),*))
    };
    (@body $call:ident $name:ident [$($argument:ident)*] => $body:expr) => { $body };
    (@body $call:ident $name:ident [$($argument:ident)*]) => { $name($call $(, $argument)*) };
}

pub(super) use calls;

pub struct Group {
    pub make: fn(&mut Call) -> Option<Result>,
    /// The call's name and the kinds of its arguments, with spaces between.
    pub signature: fn(u32) -> Option<&'static str>,
}

/// A path on the host, or null.
pub type HostPath = Option<CString>;

/// How an argument goes to the host as it is: a number by value, and anything else by reference.
pub trait ForHost<'a> {
    type Passed;
    fn for_host(&'a self) -> Self::Passed;
}

macro_rules! for_host {
    (by value: $($number:ty),*; by reference: $($other:ty),*) => {
        $(impl ForHost<'_> for $number {
            type Passed = Self;
            fn for_host(&self) -> Self {
                *self
            }
        })*
        $(impl<'a> ForHost<'a> for $other {
            type Passed = &'a Self;
            fn for_host(&self) -> &Self {
                self
            }
        })*
    };
}

for_host!(by value: i32, u32, i64; by reference: HostPath, GuestBuffer<'static>, GuestString<'static>);

pub struct Arguments<'a> {
    call: &'a Call<'a>,
    next: usize,
    /// Where the next name starts, if it is relative.
    dirfd: i32,
}

impl<'a> Arguments<'a> {
    pub fn new(call: &'a Call<'a>) -> Self {
        Self { call, next: 0, dirfd: libc::AT_FDCWD }
    }

    pub fn uint(&mut self) -> Result<u32> {
        self.next += 1;
        Ok(self.call.words[self.next - 1])
    }

    pub fn int(&mut self) -> Result<i32> {
        self.uint().map(u32::cast_signed)
    }

    /// Flags.
    pub fn hex(&mut self) -> Result<u32> {
        self.uint()
    }

    /// A file's mode.
    pub fn oct(&mut self) -> Result<u32> {
        self.uint()
    }

    /// A user or a group in 16 bits.
    pub fn id16(&mut self) -> Result<u32> {
        self.uint().map(|id| if id as u16 == u16::MAX { u32::MAX } else { id & 0xffff })
    }

    /// 64 bits in two registers, the high half first.
    pub fn wide(&mut self) -> Result<i64> {
        Ok(i64::from(self.int()?) << 32 | i64::from(self.uint()?))
    }

    /// A guest address, for us to follow.
    pub fn addr(&mut self) -> Result<u32> {
        self.uint()
    }

    /// Two registers: the address and the length of bytes that mean the same to the host, for it to read.
    pub fn source(&mut self) -> Result<GuestBuffer<'static>> {
        Ok(self.call.source(self.uint()?, self.uint()?))
    }

    /// The same, for the host to write.
    pub fn sink(&mut self) -> Result<GuestBuffer<'static>> {
        Ok(self.call.sink(self.uint()?, self.uint()?))
    }

    /// The address of a string, for the host to read.
    pub fn text(&mut self) -> Result<GuestString<'static>> {
        self.uint().map(|address| self.call.memory.lend_text(address))
    }

    /// The guest address of a file's name, for us to follow.
    pub fn name(&mut self) -> Result<u32> {
        self.uint()
    }

    /// The descriptor of the directory in which the next name starts.
    pub fn dirfd(&mut self) -> Result<i32> {
        self.int().inspect(|&fd| self.dirfd = fd)
    }

    fn locate(&mut self, symlink: Symlink, intent: Intent) -> Result<HostPath> {
        self.uint().and_then(|address| self.call.path(self.dirfd, address, symlink, intent))
    }

    /// The name of a file to look at, which may be in the sysroot.
    pub fn path(&mut self) -> Result<HostPath> {
        self.locate(Symlink::Follow, Intent::Read)
    }

    /// The same, for a call that does not follow a final symbolic link.
    pub fn link(&mut self) -> Result<HostPath> {
        self.locate(Symlink::NoFollow, Intent::Read)
    }

    /// The name of a file to change.
    pub fn target(&mut self) -> Result<HostPath> {
        self.locate(Symlink::Follow, Intent::Change)
    }

    /// The same, for a call that does not follow a final symbolic link.
    pub fn entry(&mut self) -> Result<HostPath> {
        self.locate(Symlink::NoFollow, Intent::Change)
    }
}
