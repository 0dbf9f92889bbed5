//! Characters, strings and symbols. Nothing that a terminal would act on is written as it is.

use super::Printer;
use crate::cmucl::upper_case;
use crate::read::{character_name, ends_token, looks_like_number};
use crate::{Home, Symbol, Text};

impl<'h> Printer<'h> {
    pub(super) fn character(&mut self, code: u32) {
        let itself = char::from_u32(code)
            .filter(|c| c.is_ascii_graphic() || c.is_alphanumeric() && c.len_utf16() == 1);
        match (character_name(code), itself) {
            (Some(name), _) => self.write(format_args!("#\\{name}")),
            (None, Some(c)) => self.write(format_args!("#\\{c}")),
            (None, None) => self.write(format_args!("#\\U+{code:04X}")),
        }
    }

    pub(super) fn string(&mut self, text: Text) {
        if text.is_plain() {
            return self.delimited(text, '"');
        }
        self.out.push_str("#A(");
        self.standard("CHARACTER");
        self.write(format_args!(" ({}) (", text.0.len()));
        for (index, &unit) in text.0.iter().enumerate() {
            self.out.push_str(if index > 0 { " " } else { "" });
            self.character(unit.into());
        }
        self.out.push_str("))");
    }

    pub(super) fn symbol(&mut self, symbol: Symbol<'h>) {
        self.marks_singles |= symbol.name == "*READ-DEFAULT-FLOAT-FORMAT*";
        let package = self.heap.package_name(symbol.home);
        if !symbol.name.is_plain() || !package.is_none_or(Text::is_plain) {
            self.out.push_str("#.");
            self.open_standard(if symbol.home == Home::Uninterned { "MAKE-SYMBOL " } else { "INTERN " });
            self.string(symbol.name);
            if let Some(package) = package {
                self.out.push(' ');
                self.string(package);
            }
            return self.out.push(')');
        }
        match (symbol.home, package) {
            (Home::Uninterned, _) => self.out.push_str("#:"),
            (Home::KEYWORD, _) => self.out.push(':'),
            (Home::COMMON_LISP, _) if symbol.is_standard() => {
                self.out.push_str(if self.packages.user { "" } else { "CL:" })
            }
            (Home::USER, _) => self.out.push_str(if self.packages.user { "" } else { "CL-USER::" }),
            (_, Some(package)) => {
                self.name(package);
                self.out.push_str("::");
            }
            (_, None) => {}
        }
        self.name(symbol.name);
    }

    fn name(&mut self, name: Text) {
        let start = self.out.len();
        self.out.extend(name.chars().flatten());
        let written = &self.out[start..];
        let is_bare = |c: char| match u8::try_from(c) {
            Ok(byte @ ..0x80) => !ends_token(byte) && !matches!(byte, b'|' | b'\\' | b':' | b'a'..=b'z'),
            _ => upper_case(c) == c && !c.is_whitespace() && c != '\u{feff}',
        };
        let is_syntax = written.starts_with('#')
            || written.bytes().all(|byte| byte == b'.')
            || looks_like_number(written);
        if is_syntax || !written.chars().all(is_bare) {
            self.out.truncate(start);
            self.delimited(name, '|');
        }
    }

    fn delimited(&mut self, text: Text, delimiter: char) {
        self.out.push(delimiter);
        for c in text.chars().flatten() {
            if c == delimiter || c == '\\' {
                self.out.push('\\');
            }
            self.out.push(c);
        }
        self.out.push(delimiter);
    }
}
