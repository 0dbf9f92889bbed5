//! Failures, as C learns of them.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

use longword::Error;

/// How a call went. Later releases may add failures.
#[derive(Clone, Copy)]
#[repr(u32)]
pub enum Status {
    /// It succeeded.
    Ok = 0,
    /// A pointer is NULL, or a number or name means nothing.
    BadArgument,
    /// The CPU cannot do this from within the callback that is running.
    Busy,
    /// The host refused memory, address space or a process.
    Host,
    /// The range cannot be mapped, unmapped, hooked or reached by one pointer.
    Mapping,
    /// There is no RAM or ROM at the address.
    Unmapped,
    /// The CPU is in a shared address space, which its owner maps.
    SharedMemory,
    /// The bytes are not a saved state that this CPU can take.
    SavedState,
    /// The buffer is too small.
    NoRoom,
    /// The engine has met a bug of its own.
    Internal,
    /// The CPU has as many watchpoints and code hooks as it may.
    TooManyHooks,
}

pub(crate) struct Failure(pub Status, pub String);

pub(crate) type Outcome<T = ()> = Result<T, Failure>;

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let status = match error {
            Error::Host(_) => Status::Host,
            Error::Mapping { .. } => Status::Mapping,
            Error::Unmapped(_) => Status::Unmapped,
            Error::SharedMemory => Status::SharedMemory,
            Error::SavedState(_) => Status::SavedState,
            Error::TooManyHooks => Status::TooManyHooks,
            _ => Status::Internal,
        };
        Self(status, error.to_string())
    }
}

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

/// Runs the body of a function of the interface, and lets no panic out of it.
#[inline]
pub(crate) fn report(body: impl FnOnce() -> Outcome) -> Status {
    match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) => Status::Ok,
        Ok(Err(failure)) => remember(failure),
        Err(_) => remember(Failure(Status::Internal, "the engine has met a bug of its own".into())),
    }
}

#[cold]
fn remember(Failure(status, message): Failure) -> Status {
    // The thread's storage is gone if this is called from a late destructor.
    _ = LAST_ERROR.try_with(|last| last.replace(CString::new(message).unwrap_or_default()));
    status
}

/// The cause of this thread's latest failure, valid until its next one.
#[unsafe(no_mangle)]
pub extern "C" fn longword_last_error() -> *const c_char {
    LAST_ERROR.try_with(|last| last.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// The release of the library, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn longword_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
