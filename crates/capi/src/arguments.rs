//! Checks on what C passes in.

use std::borrow::Cow;
use std::ffi::{CStr, c_char, c_void};
use std::mem::MaybeUninit;
use std::ops::RangeInclusive;

use crate::status::{Failure, Outcome, Status};

#[cold]
pub(crate) fn bad(message: impl Into<String>) -> Failure {
    Failure(Status::BadArgument, message.into())
}

pub(crate) fn required<T>(argument: Option<T>, name: &str) -> Outcome<T> {
    argument.ok_or_else(|| bad(format!("`{name}` is NULL")))
}

/// Stores a result through the pointer that C has passed for it.
pub(crate) fn put<T>(out: Option<&mut MaybeUninit<T>>, name: &str, value: T) -> Outcome {
    required(out, name)?.write(value);
    Ok(())
}

/// Narrows a number that must lie in `range`. `what` names its kind.
pub(crate) fn within(number: u32, range: RangeInclusive<u8>, what: &str) -> Outcome<u8> {
    let narrow = u8::try_from(number).ok().filter(|narrow| range.contains(narrow));
    narrow.ok_or_else(|| bad(format!("{number} is no {what}")))
}

pub(crate) fn to_vector(vector: u32) -> Outcome<longword::Vector> {
    within(vector, 0..=255, "vector").map(longword::Vector)
}

pub(crate) fn to_level(level: u32) -> Outcome<u8> {
    within(level, 1..=7, "interrupt level")
}

/// The number that C passed for one of our enumerations.
pub(crate) fn number<T>(value: MaybeUninit<T>) -> u32 {
    const { assert!(size_of::<T>() == size_of::<u32>()) };
    // SAFETY: C has initialised all four bytes.
    unsafe { std::mem::transmute_copy(&value) }
}

/// The meaning of an enumeration, given those of its values in order.
pub(crate) fn choose<T, U: Copy>(value: MaybeUninit<T>, meanings: &[U], what: &str) -> Outcome<U> {
    let number = number(value);
    meanings.get(number as usize).copied().ok_or_else(|| bad(format!("{number} is no {what}")))
}

/// Whether a pointer and a length can make a slice that is not empty.
fn has_items<T>(start: *const T, length: usize, name: &str) -> Outcome<bool> {
    if length > isize::MAX as usize / size_of::<T>() {
        return Err(bad(format!("`{name}` cannot be {length} long")));
    }
    required((length == 0 || !start.is_null()).then_some(length > 0), name)
}

/// An array, which may be null if it is empty.
pub(crate) unsafe fn slice<'a, T>(start: *const T, length: usize, name: &str) -> Outcome<&'a [T]> {
    Ok(if has_items(start, length, name)? {
        // SAFETY: the caller vouches for a pointer that is not null.
        unsafe { std::slice::from_raw_parts(start, length) }
    } else {
        &[]
    })
}

/// A buffer for a result, which may be null if its length is zero.
pub(crate) unsafe fn buffer<'a>(start: *mut c_void, length: usize) -> Outcome<&'a mut [u8]> {
    let start = start.cast::<u8>();
    Ok(if has_items(start, length, "buffer")? {
        // SAFETY: as above.
        unsafe { std::slice::from_raw_parts_mut(start, length) }
    } else {
        &mut []
    })
}

pub(crate) fn fill(buffer: &mut [u8], bytes: &[u8]) -> Outcome {
    let no_room = || Failure(Status::NoRoom, format!("the buffer must hold {} bytes", bytes.len()));
    buffer.get_mut(..bytes.len()).ok_or_else(no_room)?.copy_from_slice(bytes);
    Ok(())
}

pub(crate) unsafe fn name<'a>(text: *const c_char) -> Outcome<Cow<'a, str>> {
    // SAFETY: as above.
    required((!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_string_lossy()), "name")
}

/// A callback's `user` pointer, which is only handed back to C.
#[derive(Clone, Copy)]
pub(crate) struct User(pub *mut c_void);

// SAFETY: the embedder, who moves the CPU between threads, answers for what its callbacks use.
unsafe impl Send for User {}
// SAFETY: as above.
unsafe impl Sync for User {}

impl User {
    /// A closure that calls this captures the wrapper, which is `Send`, and not just its field.
    pub fn get(self) -> *mut c_void {
        self.0
    }
}
