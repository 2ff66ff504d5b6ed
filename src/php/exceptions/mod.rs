//! Throws the exception that each failure becomes, and looks at the one that is pending.

mod classes;

use std::fmt::Display;
use std::slice;

use ext_php_rs::binary::Binary;
use ext_php_rs::convert::IntoZval;
use ext_php_rs::exception::{throw, throw_object};
use ext_php_rs::types::{ZendHashTable, ZendObject, ZendStr, Zval};
use ext_php_rs::zend::{ClassEntry, ce};

use super::signature::{Exit, Outcome};
use super::{engine, interrupt};
use crate::lock::LockError;
use crate::store::Name;
use crate::text;
use classes::{
    DEADLOCK, INTERRUPTED, LOCK, LOST, NOT_HELD, STORE, TIMEOUT, UNSUPPORTED, property, write,
};

pub use classes::register;

pub fn error(message: &str) -> Exit {
    let _ = throw(ce::error(), message);
    Exit::Thrown
}

pub fn value_error(message: &str) -> Exit {
    let _ = throw(ce::value_error(), message);
    Exit::Thrown
}

pub fn or_throw<T>(names: &[Name], outcome: Result<T, LockError>) -> Outcome<T> {
    outcome.map_err(|error| throw_for(names, &error, None))
}

/// Throws `error`. An exception that is pending becomes its previous one.
pub fn throw_for(names: &[Name], error: &LockError, section_result: Option<Zval>) -> Exit {
    let class = match error {
        LockError::Timeout { .. } => TIMEOUT.get(),
        LockError::Lost(_) => {
            // The watchdog may not know yet.
            interrupt::raise();
            LOST.get()
        }
        LockError::Store(_) => STORE.get(),
        LockError::HeldByAnotherFiber
        | LockError::HeldUnderAnotherDsn
        | LockError::HeldInAnotherMode
        | LockError::HoldsEveryPermit => DEADLOCK.get(),
        LockError::NotHeld | LockError::NotHeldByOwner | LockError::HeldBySection => NOT_HELD.get(),
        LockError::LeaseTooLong { .. } | LockError::Unsupported(..) => UNSUPPORTED.get(),
        LockError::NestedTooDeep(_) => ce::error(),
        LockError::Abandoned => return Exit::Thrown,
    };
    let key = match error {
        LockError::Timeout { key, .. } => key,
        _ => &names[0].key,
    };
    throw_about(names, class, describe(names, key, error), section_result)
}

/// `cause` completes the sentence "Lock "key" …".
pub fn unsupported(names: &[Name], cause: &str) -> Exit {
    let message = describe(names, &names[0].key, cause);
    throw_about(names, UNSUPPORTED.get(), message, None)
}

fn throw_about(
    names: &[Name],
    class: &'static ClassEntry,
    message: String,
    section_result: Option<Zval>,
) -> Exit {
    if engine::is_exiting() {
        return Exit::Thrown;
    }
    if !class.instance_of(LOCK.get()) {
        let _ = throw(class, &message);
        return Exit::Thrown;
    }
    let mut exception = ZendObject::new(class);
    let mut keys = ZendHashTable::new();
    for name in names {
        let _ = keys.push(Binary::new(&*name.key));
    }
    write(ce::exception(), &mut exception, "message", message);
    write(LOCK.get(), &mut exception, "keys", keys);
    if let Some(result) = section_result {
        write(LOST.get(), &mut exception, "sectionCompleted", true);
        write(LOST.get(), &mut exception, "result", result);
    }
    let _ = exception.into_zval(false).map(throw_object);
    Exit::Thrown
}

/// Throws `Interrupted`, unless one is pending. Any other that is pending becomes its previous one.
pub fn throw_interrupted(name: &Name, loss: &LockError) {
    if is_interrupted() {
        return;
    }
    let mut exception = ZendObject::new(INTERRUPTED.get());
    let message = describe(slice::from_ref(name), &name.key, loss);
    write(ce::error(), &mut exception, "message", message);
    if !engine::has_exception() {
        let _ = exception.into_zval(false).map(throw_object);
        return;
    }
    // SAFETY: each reference has one owner after the swap. A throw would expect the frame to be
    // unwinding, and this one may have reached its catch.
    unsafe {
        let exception: *mut ZendObject = exception.into_raw();
        let pending = &raw mut (*engine::globals()).exception;
        engine::zend_exception_set_previous(exception, pending.replace(exception));
    }
}

pub fn is_interrupted() -> bool {
    pending().is_some_and(|exception| exception.instance_of(INTERRUPTED.get()))
}

/// Records on the pending `Interrupted` that it came after a step, not in place of it.
pub fn note_completed_step(result: Zval) {
    if let Some(exception) = pending().filter(|_| is_interrupted()) {
        write(INTERRUPTED.get(), exception, "stepCompleted", true);
        write(INTERRUPTED.get(), exception, "result", result);
    }
}

/// "Class: message".
pub fn describe_pending() -> Option<Vec<u8>> {
    let exception = pending()?;
    let class = exception.get_class_name().unwrap_or_default();
    let message = property(exception.get_class_entry(), exception, "message");
    let message = message.zend_str().map_or(&[][..], ZendStr::as_bytes);
    Some([class.as_bytes(), b": ", message].concat())
}

fn pending<'a>() -> Option<&'a mut ZendObject> {
    // SAFETY: the engine keeps it alive until PHP code runs again.
    unsafe { (*engine::globals()).exception.as_mut() }
}

fn describe(names: &[Name], key: &[u8], error: impl Display) -> String {
    let key = text::quoted(key);
    match names.len() {
        1 => format!("Lock {key} {error}"),
        count => format!("Lock on {count} keys, with {key}, {error}"),
    }
}
