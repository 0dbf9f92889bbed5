//! Values as they lie in guest memory: big-endian, with no padding but what is spelled out.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;

pub trait Wire: Sized {
    const SIZE: usize;
    /// `bytes` has at least [`Self::SIZE`] bytes, here and in `put`.
    fn get(bytes: &[u8]) -> Self;
    fn put(&self, bytes: &mut [u8]);

    fn zero() -> Self {
        Self::get(&vec![0; Self::SIZE])
    }

    fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = vec![0; Self::SIZE];
        self.put(&mut bytes);
        bytes
    }
}

macro_rules! integers {
    ($($type:ty)*) => {$(
        impl Wire for $type {
            const SIZE: usize = size_of::<Self>();

            fn get(bytes: &[u8]) -> Self {
                Self::from_be_bytes(std::array::from_fn(|index| bytes[index]))
            }

            fn put(&self, bytes: &mut [u8]) {
                bytes[..Self::SIZE].copy_from_slice(&self.to_be_bytes());
            }
        }
    )*};
}

integers!(u8 u16 u32 u64 i16 i32 i64);

impl<T: Wire, const N: usize> Wire for [T; N] {
    const SIZE: usize = T::SIZE * N;

    fn get(bytes: &[u8]) -> Self {
        std::array::from_fn(|index| T::get(&bytes[index * T::SIZE..]))
    }

    fn put(&self, bytes: &mut [u8]) {
        self.iter().zip(bytes.chunks_mut(T::SIZE)).for_each(|(item, place)| item.put(place));
    }
}

/// Changes a big-endian word atomically, if `change` gives a value, and gives what it was.
pub fn update(word: &AtomicU32, mut change: impl FnMut(u32) -> Option<u32>) -> u32 {
    let (Ok(old) | Err(old)) =
        word.fetch_update(SeqCst, SeqCst, |old| change(u32::from_be(old)).map(u32::to_be));
    u32::from_be(old)
}

/// A C string in a field of fixed size, cut short if need be.
pub fn c_field<const N: usize>(text: &[u8]) -> [u8; N] {
    let (mut field, length) = ([0; N], text.len().min(N - 1));
    field[..length].copy_from_slice(&text[..length]);
    field
}

/// Changes the byte order of a structure's first fields, which have these sizes.
pub fn swap_fields(mut bytes: &mut [u8], sizes: &[usize]) {
    for &size in sizes {
        let Some(field) = bytes.split_off_mut(..size) else { return };
        field.reverse();
    }
}

/// A structure's C name, the header that declares it, and its fields' names and sizes.
#[cfg(test)]
pub type Layout = (&'static str, &'static str, &'static [(&'static str, usize)]);

/// Declares guest structures, and `LAYOUTS`, by which a test compares them with the C headers. A field
/// whose name starts with `_` is padding, or has no single name in C.
macro_rules! structures {
    ($(
        $(#[$doc:meta])* $name:ident = $c_name:literal in $header:literal { $($field:ident: $type:ty),* $(,)? }
    )*) => {
        structures! { $($(#[$doc])* $name { $($field: $type),* })* }

        #[cfg(test)]
        pub const LAYOUTS: &[$crate::wire::Layout] =
            &[$(($c_name, $header, &[$((stringify!($field), <$type as $crate::wire::Wire>::SIZE)),*])),*];
    };
    ($($(#[$doc:meta])* $name:ident { $($field:ident: $type:ty),* $(,)? })*) => {
        $(
            $(#[$doc])*
            #[derive(Clone, Copy)]
            pub struct $name { $(pub $field: $type),* }

            #[allow(unused_assignments, reason = "the last field moves the offset too")]
            impl $crate::wire::Wire for $name {
                const SIZE: usize = 0 $(+ <$type>::SIZE)*;

                fn get(bytes: &[u8]) -> Self {
                    let mut offset = 0;
                    $(let $field = <$type>::get(&bytes[offset..]); offset += <$type>::SIZE;)*
                    Self { $($field),* }
                }

                fn put(&self, bytes: &mut [u8]) {
                    let mut offset = 0;
                    $(self.$field.put(&mut bytes[offset..]); offset += <$type>::SIZE;)*
                }
            }
        )*
    };
}

pub(crate) use structures;
