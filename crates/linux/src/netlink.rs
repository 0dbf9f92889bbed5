//! The messages of `NETLINK_ROUTE`, whose numbers are in the byte order of whoever runs the kernel.
//!
//! A message keeps its length. An attribute whose form is not known here becomes one of type zero, which
//! readers pass over; in a request it is refused.

use Form::{Array, Bytes, Fields, Nested};

use crate::errno::{EOPNOTSUPP, Result};
use crate::wire::swap_fields;

const HEADER_BYTES: usize = 16;
const ERROR: u16 = 2;
const DONE: u16 = 3;
const FIRST_ROUTE_MESSAGE: u16 = 16;
/// An error holds only the header of the request.
const CAPPED: u16 = 0x100;
const DUMP: u16 = 0x300;
/// The bits of an attribute's type that are flags.
const TYPE_FLAGS: u16 = 0xc000;

#[derive(Clone, Copy)]
enum Form {
    Bytes,
    /// Numbers of one size.
    Array(usize),
    Fields(&'static [usize]),
    Nested(Schema),
}

/// The form of an attribute, by its type.
type Schema = fn(u16) -> Option<Form>;

const INTS: Form = Array(4);

/// `IFLA_*`
fn link(kind: u16) -> Option<Form> {
    Some(match kind {
        1..=3 | 6 | 16 | 17 | 20 | 33 | 34 | 36 | 38 | 39 | 53 | 54 | 56 | 57 => Bytes,
        4 | 5 | 7 | 10 | 13 | 15 | 19 | 21 | 27..=32 | 35 | 37 | 40 | 41 | 44..=51 | 58..=61 | 63 | 64 => {
            INTS
        }
        14 => Fields(&[8, 8, 8, 2]),
        // Of a link's details, only the names of its kind and of its master's.
        18 => Nested(|kind| matches!(kind, 1 | 4).then_some(Bytes)),
        23 => Array(8),
        // The list of properties, which holds only other names.
        52 => Nested(|kind| (kind == 53).then_some(Bytes)),
        _ => return None,
    })
}

/// `IFA_*`
fn address(kind: u16) -> Option<Form> {
    Some(match kind {
        1..=5 | 7 | 11 => Bytes,
        6 | 8..=10 => INTS,
        _ => return None,
    })
}

/// `RTA_*`
fn route(kind: u16) -> Option<Form> {
    Some(match kind {
        1 | 2 | 5 | 7 | 20 | 27..=29 => Bytes,
        3 | 4 | 6 | 11 | 12 | 15 | 16 | 23 | 25 | 30 => INTS,
        // Every metric is a number but the name of the congestion control.
        8 => Nested(|kind| Some(if kind == 16 { Bytes } else { INTS })),
        18 => Fields(&[2]),
        _ => return None,
    })
}

/// `NDA_*`
fn neighbour(kind: u16) -> Option<Form> {
    Some(match kind {
        1 | 2 | 6 | 12 => Bytes,
        3 | 4 | 7..=11 | 13 | 15 => INTS,
        5 => Array(2),
        _ => return None,
    })
}

/// `FRA_*`
fn rule(kind: u16) -> Option<Form> {
    Some(match kind {
        1..=3 | 17 | 19 | 21 | 22 => Bytes,
        4 | 6 | 10 | 11 | 13..=16 | 20 => INTS,
        23 | 24 => Array(2),
        _ => return None,
    })
}

/// `NLMSGERR_ATTR_*`
fn explanation(kind: u16) -> Option<Form> {
    [None, Some(Bytes), Some(INTS)].get(usize::from(kind)).copied().flatten()
}

/// The fields that follow a message's header, and the schema of its attributes. Types come in fours.
fn body(kind: u16) -> Option<(&'static [usize], Schema)> {
    const TABLE_ENTRY: &[usize] = &[1, 1, 1, 1, 1, 1, 1, 1, 4];
    Some(match kind / 4 * 4 {
        16 => (&[1, 1, 2, 4, 4, 4], link),
        20 => (&[1, 1, 1, 1, 4], address),
        24 => (TABLE_ENTRY, route),
        28 => (&[1, 1, 2, 4, 2, 1, 1], neighbour),
        32 => (TABLE_ENTRY, rule),
        _ => return None,
    })
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Direction {
    ToHost,
    ToGuest,
}

impl Direction {
    /// Swaps the byte order of the fields, and gives the values of the first `N`. None if they are not all there.
    fn swap<const N: usize>(self, bytes: &mut [u8], sizes: &[usize]) -> Option<[usize; N]> {
        let mut rest = &*bytes;
        let values: [_; N] = std::array::from_fn(|index| {
            let field = rest.split_off(..sizes[index])?.iter();
            let add = |value: usize, byte: &u8| value << 8 | usize::from(*byte);
            Some(if self == Self::ToHost { field.fold(0, add) } else { field.rfold(0, add) })
        });
        swap_fields(bytes, sizes);
        values.iter().all(Option::is_some).then(|| values.map(Option::unwrap_or_default))
    }

    /// Translates a list of attributes, and tells whether all were known.
    fn attributes(self, mut bytes: &mut [u8], schema: Schema) -> bool {
        let mut all_known = true;
        while let Some([length @ (4..), kind]) = self.swap(bytes, &[2, 2]) {
            let (attribute, rest) = bytes.split_at_mut(length.next_multiple_of(4).min(bytes.len()));
            let end = length.min(attribute.len());
            let (header, value) = attribute[..end].split_at_mut(4);
            match schema(kind as u16 & !TYPE_FLAGS) {
                Some(Bytes) => {}
                Some(Array(size)) => value.chunks_exact_mut(size).for_each(<[u8]>::reverse),
                Some(Fields(sizes)) => swap_fields(value, sizes),
                Some(Nested(inner)) => all_known &= self.attributes(value, inner),
                None => {
                    header[2..].fill(0);
                    value.fill(0);
                    all_known = false;
                }
            }
            bytes = rest;
        }
        all_known
    }

    /// Translates the first message, which may be cut short. Gives its padded length, and whether it was known.
    /// An error echoes its request, which is never itself an error: `is_echo` bounds the recursion.
    fn message(self, bytes: &mut [u8], is_echo: bool) -> Option<(usize, bool)> {
        let [length @ (HEADER_BYTES..), kind, flags] = self.swap(bytes, &[4, 2, 2, 4, 4])? else {
            return None;
        };
        let (kind, flags, end) = (kind as u16, flags as u16, length.min(bytes.len()));
        let payload = bytes.get_mut(HEADER_BYTES..end)?;
        let is_known = match (kind, body(kind)) {
            (ERROR | DONE, _) if !is_echo => {
                swap_fields(payload, &[4]);
                let mut rest = payload.get_mut(4..).unwrap_or_default();
                if kind == ERROR {
                    let end = if flags & CAPPED != 0 { HEADER_BYTES.min(rest.len()) } else { rest.len() };
                    let echoed =
                        self.message(&mut rest[..end], true).map_or(end, |(length, _)| length.min(end));
                    rest = &mut rest[echoed..];
                }
                self.attributes(rest, explanation)
            }
            (..FIRST_ROUTE_MESSAGE, _) => true,
            (_, Some((fields, schema))) => {
                let size = fields.iter().sum();
                // An old form of request has just a family, and whatever bytes pad it.
                let is_dump = kind % 4 == 2 && flags & DUMP != 0;
                if payload.len() >= size || !is_dump {
                    swap_fields(payload, fields);
                }
                self.attributes(payload.get_mut(size..).unwrap_or_default(), schema)
            }
            (_, None) => false,
        };
        Some((length.next_multiple_of(4), is_known))
    }

    fn datagram(self, mut bytes: &mut [u8]) -> bool {
        let mut all_known = true;
        while let Some((length, is_known)) = self.message(bytes, false) {
            all_known &= is_known;
            bytes = bytes.get_mut(length..).unwrap_or_default();
        }
        all_known
    }
}

pub fn for_host(datagram: &mut [u8]) -> Result<()> {
    Direction::ToHost.datagram(datagram).then_some(()).ok_or(EOPNOTSUPP)
}

pub fn for_guest(datagram: &mut [u8]) {
    Direction::ToGuest.datagram(datagram);
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `RTM_NEWADDR` for interface 2, with `IFA_LOCAL` and then `IFA_FLAGS`.
    const GUEST: [u8; 40] = [
        0, 0, 0, 40, 0, 20, 0, 5, 0, 0, 0, 7, 0, 0, 0, 9, 2, 8, 0, 0, 0, 0, 0, 2, 0, 8, 0, 2, 10, 0, 0, 1, 0,
        8, 0, 8, 0, 0, 0, 128,
    ];
    const HOST: [u8; 40] = [
        40, 0, 0, 0, 20, 0, 5, 0, 7, 0, 0, 0, 9, 0, 0, 0, 2, 8, 0, 0, 2, 0, 0, 0, 8, 0, 2, 0, 10, 0, 0, 1, 8,
        0, 8, 0, 128, 0, 0, 0,
    ];

    #[test]
    fn numbers_are_swapped_and_addresses_are_not() {
        let mut bytes = [GUEST, GUEST].concat();
        assert_eq!((for_host(&mut bytes), &bytes), (Ok(()), &[HOST, HOST].concat()));
        for_guest(&mut bytes);
        assert_eq!(bytes, [GUEST, GUEST].concat());
    }

    #[test]
    fn an_unknown_attribute_is_refused_in_a_request_and_blanked_in_an_answer() {
        let (mut request, mut answer) = (GUEST, HOST);
        (request[35], answer[34]) = (99, 99);
        assert_eq!(for_host(&mut request), Err(EOPNOTSUPP));
        for_guest(&mut answer);
        assert_eq!((&answer[..34], &answer[34..]), (&GUEST[..34], &[0; 6][..]));
    }

    #[test]
    fn deep_nesting_does_not_overflow_the_stack() {
        let header = |length: usize, kind: u16| {
            [&(length as u32).to_be_bytes()[..], &kind.to_be_bytes(), &[0; 10]].concat()
        };
        let mut errors: Vec<u8> =
            (1..50_000).rev().flat_map(|left| [header(left * 20, ERROR), vec![0; 4]].concat()).collect();
        assert_eq!(for_host(&mut errors), Ok(()));

        let lists = (1..16_000u16).rev().flat_map(|left| [left * 4, 52]).flat_map(u16::to_be_bytes);
        let body: Vec<u8> = [0; 16].into_iter().chain(lists).collect();
        let mut link = [header(HEADER_BYTES + body.len(), FIRST_ROUTE_MESSAGE), body].concat();
        assert_eq!(for_host(&mut link), Err(EOPNOTSUPP));
    }

    #[test]
    fn the_whole_fields_of_a_message_that_is_cut_short_are_right() {
        for length in (0..40).step_by(4) {
            let mut part = HOST[..length].to_vec();
            for_guest(&mut part);
            assert_eq!(part, GUEST[..length]);
        }
    }
}
