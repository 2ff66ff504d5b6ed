//! Makes a `DistLock` of its arguments and the settings.

use std::ptr;
use std::rc::Rc;
use std::sync::Arc;

use ext_php_rs::convert::IntoZval;
use ext_php_rs::types::{ZendClassObject, ZendHashTable, ZendStr, Zval};
use ext_php_rs::zend::ExecuteData;
use smallvec::SmallVec;

use super::arguments::{OptionalFloat, Text, checked, invalid, parse};
use super::class::DistLock;
use super::exceptions::{or_throw, value_error};
use super::ini::{self, DsnError};
use super::signature::{Exit, Outcome};
use crate::lock::{self, Terms};
use crate::store::{Dsn, Mode, Name};

type Keys = SmallVec<Arc<[u8]>, 1>;

/// The arguments that every kind of lock takes.
struct Options {
    ttl: OptionalFloat,
    wait: OptionalFloat,
    dsn: Text,
    renew: bool,
    max_hold: OptionalFloat,
    interrupt: bool,
    confirm: bool,
}

/// Parses the leading arguments into their places, and gives the `Options` that follow them.
macro_rules! parse_options {
    ($frame:expr, $types:literal, $($leading:expr),+) => {{
        let mut it = Options::DEFAULT;
        parse!(
            $frame, $types, $($leading),+, it.ttl.value, it.ttl.is_null, it.wait.value,
            it.wait.is_null, it.dsn, it.renew, it.max_hold.value, it.max_hold.is_null, it.interrupt,
            it.confirm
        );
        it
    }};
}

pub fn exclusive(frame: &mut ExecuteData) -> Outcome<Terms> {
    // SAFETY: the first argument is read only if there is one.
    let is_list = unsafe {
        frame.This.u2.num_args > 0 && frame.zend_call_arg(0).is_some_and(|it| it.is_array())
    };
    if !is_list {
        let mut key = Text::NULL;
        let options = parse_options!(frame, c"S|d!d!S!bd!bb", key);
        return options.terms([one_key(&key)?].into(), Mode::Exclusive, 1);
    }
    let mut list = ptr::null::<ZendHashTable>();
    let options = parse_options!(frame, c"h|d!d!S!bd!bb", list);
    // SAFETY: the call frame keeps the array alive.
    let items = unsafe { &*list }.values();
    let keys = lock::keys(items.map(|it| it.dereference().zend_str().map(ZendStr::as_bytes)));
    let keys = keys.map_err(|rule| invalid(1, rule))?;
    options.terms(keys.into(), Mode::Exclusive, 1)
}

pub fn shared(frame: &mut ExecuteData, result: &mut Zval) -> Outcome {
    let mut key = Text::NULL;
    let options = parse_options!(frame, c"S|d!d!S!bd!bb", key);
    instantiate(
        options.terms([one_key(&key)?].into(), Mode::Shared, 1)?,
        result,
    )
}

pub fn semaphore(frame: &mut ExecuteData, result: &mut Zval) -> Outcome {
    let (mut key, mut permits) = (Text::NULL, 0i64);
    let options = parse_options!(frame, c"Sl|d!d!S!bd!bb", key, permits);
    let key = one_key(&key)?;
    let mode =
        lock::permits(permits).map_err(|rule| invalid(2, &format!("{rule}, {permits} given")))?;
    instantiate(options.terms([key].into(), mode, 2)?, result)
}

pub fn one_key(key: &Text) -> Outcome<Arc<[u8]>> {
    lock::key(key.get().unwrap_or_default()).map_err(|rule| invalid(1, rule))
}

pub fn dsn(position: u32, argument: &Text) -> Outcome<Arc<Dsn>> {
    ini::dsn(argument.get()).map_err(|error| match error {
        DsnError::Argument(rule) => invalid(position, &rule),
        DsnError::Setting(message) => value_error(&message),
    })
}

fn instantiate(terms: Terms, result: &mut Zval) -> Outcome {
    let lock = ZendClassObject::new(DistLock(Rc::new(terms)));
    lock.set_zval(result, false).map_err(|_| Exit::Thrown)
}

impl Options {
    const DEFAULT: Self = Self {
        ttl: OptionalFloat::NULL,
        wait: OptionalFloat::NULL,
        dsn: Text::NULL,
        renew: true,
        max_hold: OptionalFloat::NULL,
        interrupt: true,
        confirm: true,
    };

    /// `leading` is the number of arguments before these.
    fn terms(&self, keys: Keys, mode: Mode, leading: u32) -> Outcome<Terms> {
        let or_setting =
            |position, argument: Option<f64>, check, setting: fn() -> Result<_, String>| {
                match argument {
                    Some(seconds) => checked(leading + position, seconds, check),
                    None => setting().map_err(|message| value_error(&message)),
                }
            };
        let lease = or_setting(1, self.ttl.get(), lock::lease, ini::lease)?;
        let wait = or_setting(2, self.wait.get(), lock::wait, ini::wait)?;
        let max_hold = self.max_hold.get();
        let max_hold = max_hold
            .map(|it| checked(leading + 5, it, lock::max_hold))
            .transpose()?;
        let dsn = dsn(leading + 3, &self.dsn)?;
        let name = |key| Name {
            key,
            dsn: Arc::clone(&dsn),
        };
        let terms = Terms {
            names: keys.into_iter().map(name).collect(),
            mode,
            lease,
            wait,
            renew: self.renew,
            max_hold,
            interrupt: self.interrupt,
            confirm: self.confirm,
        };
        or_throw(&terms.names, terms.check())?;
        Ok(terms)
    }
}
