//! Requests that fail.

use std::fmt::Display;

use wasm_bindgen::JsValue;

/// Why a request failed. It is thrown as a string, which nothing else in the module throws.
pub struct Refusal(String);

pub type Result<T = ()> = std::result::Result<T, Refusal>;

impl<T: Display> From<T> for Refusal {
    #[cold]
    fn from(cause: T) -> Self {
        Self(cause.to_string())
    }
}

impl From<Refusal> for JsValue {
    fn from(refusal: Refusal) -> Self {
        refusal.0.into()
    }
}

/// The item that JavaScript knows by its index.
pub fn by_index<T: Copy>(items: &[T], index: usize) -> Result<T> {
    Ok(*items.get(index).ok_or("the module and its JavaScript are of different versions")?)
}
