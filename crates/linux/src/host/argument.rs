//! The kinds of argument that a host system call takes, and the types that can stand for each.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString};
use std::marker::PhantomData;

use super::Plain;

/// The contents of one register of a host system call.
pub type Word = usize;

/// The registers of a call, which are filled in order.
#[derive(Default)]
pub struct Words {
    pub(super) values: [Word; 6],
    count: usize,
}

impl Words {
    #[inline]
    pub fn push(&mut self, word: Word) {
        self.values[self.count] = word;
        self.count += 1;
    }
}

/// A value that fills one register, or several.
pub trait Argument {
    fn push_to(self, words: &mut Words);
}

/// A number.
///
/// # Safety
/// It fills one register.
pub unsafe trait Integer: Argument {}

/// A string for the host to read, or null.
///
/// # Safety
/// It fills one register.
pub unsafe trait Text: Argument {}

/// Bytes for the host to read.
///
/// # Safety
/// It fills two registers, with an address and a length.
pub unsafe trait Source: Argument {}

/// Bytes for the host to write.
///
/// # Safety
/// It fills two registers, with an address and a length. While it lives, writing there harms no Rust value.
pub unsafe trait Sink: Argument {}

macro_rules! integers {
    ($($type:ty)*) => {$(
        impl Argument for $type {
            #[inline]
            fn push_to(self, words: &mut Words) {
                words.push(self as Word);
            }
        }

        // SAFETY: it pushes one word.
        unsafe impl Integer for $type {}
    )*};
}

integers!(i32 u32 i64 u64 usize);

macro_rules! tuples {
    ($(($($type:ident $index:tt),*))*) => {$(
        impl<$($type: Argument),*> Argument for ($($type,)*) {
            #[inline]
            fn push_to(self, _words: &mut Words) {
                $(self.$index.push_to(_words);)*
            }
        }
    )*};
}

tuples! {
    () (A 0) (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
}

impl<T> Argument for *const T {
    fn push_to(self, words: &mut Words) {
        words.push(self.expose_provenance());
    }
}

impl<T> Argument for *mut T {
    fn push_to(self, words: &mut Words) {
        words.push(self.expose_provenance());
    }
}

impl<T: Plain> Argument for &T {
    fn push_to(self, words: &mut Words) {
        std::ptr::from_ref(self).push_to(words);
    }
}

impl<T: Plain> Argument for &mut T {
    fn push_to(self, words: &mut Words) {
        std::ptr::from_mut(self).push_to(words);
    }
}

impl<T: Plain> Argument for Option<&T> {
    fn push_to(self, words: &mut Words) {
        self.map_or(std::ptr::null(), std::ptr::from_ref).push_to(words);
    }
}

impl<T: Plain> Argument for Option<&mut T> {
    fn push_to(self, words: &mut Words) {
        self.map_or(std::ptr::null_mut(), std::ptr::from_mut).push_to(words);
    }
}

/// A slice is its address, and then the count of its elements.
impl<T> Argument for &[T] {
    fn push_to(self, words: &mut Words) {
        (self.as_ptr(), self.len()).push_to(words);
    }
}

impl<T: Plain> Argument for &mut [T] {
    fn push_to(self, words: &mut Words) {
        (self.as_mut_ptr(), self.len()).push_to(words);
    }
}

impl Argument for Option<&[u8]> {
    fn push_to(self, words: &mut Words) {
        self.map_or((std::ptr::null(), 0), |bytes| (bytes.as_ptr(), bytes.len())).push_to(words);
    }
}

impl Argument for &CStr {
    fn push_to(self, words: &mut Words) {
        self.as_ptr().push_to(words);
    }
}

impl Argument for &Option<CString> {
    fn push_to(self, words: &mut Words) {
        self.as_deref().map_or(std::ptr::null(), CStr::as_ptr).push_to(words);
    }
}

// SAFETY: it pushes one word.
unsafe impl Text for &CStr {}
// SAFETY: it pushes one word.
unsafe impl Text for &Option<CString> {}
// SAFETY: it pushes its address and its length.
unsafe impl Source for &[u8] {}
// SAFETY: it pushes its address and its length, and nothing else can use the bytes meanwhile.
unsafe impl Sink for &mut [u8] {}

/// The host's `struct iovec`, for bytes that it may read or write.
#[repr(C)]
pub struct IoVec<'a> {
    address: Word,
    length: Word,
    bytes: PhantomData<&'a mut [u8]>,
}

impl<'a> IoVec<'a> {
    pub fn new(bytes: impl Sink + 'a) -> Self {
        let mut words = Words::default();
        bytes.push_to(&mut words);
        Self { address: words.values[0], length: words.values[1], bytes: PhantomData }
    }
}

/// A command line or an environment, as `execve` takes it.
pub struct StringList {
    _strings: Vec<CString>,
    /// The address of each string, and then null.
    addresses: Vec<Word>,
}

impl StringList {
    pub fn new(strings: Vec<CString>) -> Self {
        let addresses = strings.iter().map(|text| text.as_ptr().expose_provenance()).chain([0]).collect();
        Self { _strings: strings, addresses }
    }
}

impl Argument for &StringList {
    fn push_to(self, words: &mut Words) {
        self.addresses.as_ptr().push_to(words);
    }
}
