//! Reads arguments with the engine's own parser, so that coercion and errors are PHP's.

use std::ffi::CString;
use std::ptr;

use ext_php_rs::types::ZendStr;

use super::engine;
use super::signature::Exit;

/// Calls `zend_parse_parameters`, and returns from the method if that throws.
macro_rules! parse {
    ($frame:expr, $types:literal $(, $target:expr)*) => {
        // SAFETY: each caller lists one place of the right type for each that `$types` fills.
        let status = unsafe {
            $crate::php::engine::zend_parse_parameters(
                $frame.This.u2.num_args,
                $types.as_ptr()
                $(, &raw mut $target)*
            )
        };
        if status != 0 {
            return Err($crate::php::signature::Exit::Thrown);
        }
    };
}
pub(super) use parse;

/// The two places of a `d!`.
pub struct OptionalFloat {
    pub value: f64,
    pub is_null: bool,
}

impl OptionalFloat {
    pub const NULL: Self = Self {
        value: 0.0,
        is_null: true,
    };

    pub fn get(&self) -> Option<f64> {
        (!self.is_null).then_some(self.value)
    }
}

/// The place of an `S` or `S!`.
#[repr(transparent)]
pub struct Text(*const ZendStr);

impl Text {
    pub const NULL: Self = Self(ptr::null());

    pub fn get(&self) -> Option<&[u8]> {
        // SAFETY: the call frame keeps the string alive for as long as the method runs.
        unsafe { self.0.as_ref() }.map(ZendStr::as_bytes)
    }
}

/// Throws "Method(): Argument #position ($name) `rule`" as a ValueError.
pub fn invalid(position: u32, rule: &str) -> Exit {
    let rule = CString::new(rule).unwrap_or_default();
    // SAFETY: the format takes the one C string that is given.
    unsafe { engine::zend_argument_value_error(position, c"%s".as_ptr(), rule.as_ptr()) };
    Exit::Thrown
}

/// Checks a number of seconds.
pub fn checked<T>(
    position: u32,
    seconds: f64,
    check: fn(f64) -> Result<T, &'static str>,
) -> Result<T, Exit> {
    check(seconds).map_err(|rule| invalid(position, &format!("{rule}, {seconds:?} given")))
}
