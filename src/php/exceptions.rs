//! The exception classes, and which one each failure becomes.

use std::fmt::Display;
use std::{ptr, slice};

use ext_php_rs::binary::Binary;
use ext_php_rs::builders::{ClassBuilder, ClassProperty, FunctionBuilder};
use ext_php_rs::convert::IntoZval;
use ext_php_rs::exception::{throw, throw_object};
use ext_php_rs::flags::{DataType, MethodFlags, PropertyFlags};
use ext_php_rs::types::{ZendHashTable, ZendObject, ZendStr, Zval};
use ext_php_rs::zend::{ClassEntry, ExecuteData, ce};

use super::arguments::parse;
use super::signature::{Exit, Outcome, Registered, declare, handler, optional};
use super::{engine, interrupt};
use crate::lock::LockError;
use crate::store::Name;
use crate::text;

static LOCK: Registered = Registered::new();
static TIMEOUT: Registered = Registered::new();
static LOST: Registered = Registered::new();
static STORE: Registered = Registered::new();
static DEADLOCK: Registered = Registered::new();
static NOT_HELD: Registered = Registered::new();
static UNSUPPORTED: Registered = Registered::new();
static INTERRUPTED: Registered = Registered::new();

pub fn register() -> ext_php_rs::error::Result<()> {
    let parameters = [
        optional("message", DataType::String, "\"\""),
        optional("code", DataType::Long, "0"),
        optional("previous", DataType::object("Throwable"), "null"),
        optional("keys", DataType::Array, "[]"),
        optional("sectionCompleted", DataType::Bool, "false"),
        optional("result", DataType::Mixed, "null"),
    ];
    let public = MethodFlags::Public;
    let constructor = |count| {
        declare(
            FunctionBuilder::constructor(handler!(construct)),
            &parameters[..count],
            None,
        )
    };
    let getter =
        |name, handler, kind| declare(FunctionBuilder::new(name, handler), &[], Some(kind));
    // SAFETY: SPL is part of every PHP, and starts before any loaded extension.
    let runtime_exception = || unsafe { &*engine::spl_ce_RuntimeException };

    ClassBuilder::new("DistLock\\LockException")
        .extends((runtime_exception, "RuntimeException"))
        .property(private("keys"))
        .method(constructor(4), public)
        .method(
            getter("getKeys", handler!(get_keys), DataType::Array),
            public,
        )
        .registration(|class, signatures| LOCK.set(class, signatures))
        .register()?;

    ClassBuilder::new("DistLock\\Interrupted")
        .extends((ce::error, "Error"))
        .property(private("stepCompleted"))
        .property(private("result"))
        .method(
            getter("stepCompleted", handler!(step_completed), DataType::Bool),
            public,
        )
        .method(
            getter("getResult", handler!(get_step_result), DataType::Mixed),
            public,
        )
        .registration(|class, signatures| INTERRUPTED.set(class, signatures))
        .register()?;

    let child = |name: &str| {
        ClassBuilder::new(format!("DistLock\\{name}Exception"))
            .extends((|| LOCK.get(), "DistLock\\LockException"))
    };
    child("LockLost")
        .property(private("sectionCompleted"))
        .property(private("result"))
        .method(constructor(6), public)
        .method(
            getter(
                "sectionCompleted",
                handler!(section_completed),
                DataType::Bool,
            ),
            public,
        )
        .method(
            getter("getResult", handler!(get_result), DataType::Mixed),
            public,
        )
        .registration(|class, signatures| LOST.set(class, signatures))
        .register()?;
    [
        child("Timeout").registration(|class, signatures| TIMEOUT.set(class, signatures)),
        child("Store").registration(|class, signatures| STORE.set(class, signatures)),
        child("Deadlock").registration(|class, signatures| DEADLOCK.set(class, signatures)),
        child("NotHeld").registration(|class, signatures| NOT_HELD.set(class, signatures)),
        child("Unsupported").registration(|class, signatures| UNSUPPORTED.set(class, signatures)),
    ]
    .into_iter()
    .try_for_each(ClassBuilder::register)
}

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

fn private(name: &str) -> ClassProperty {
    ClassProperty {
        name: name.into(),
        flags: PropertyFlags::Private,
        default: Some(Box::new(|| Ok(Zval::null()))),
        docs: &[],
        ty: None,
        nullable: true,
        readonly: false,
        default_stub: None,
    }
}

fn construct(frame: &mut ExecuteData, _: &mut Zval) -> Outcome {
    let (mut message, mut code, mut completed) = (ptr::null::<ZendStr>(), 0i64, false);
    let [mut previous, mut keys, mut result] = [ptr::null::<Zval>(); 3];
    // SAFETY: the engine sets the function of every frame.
    let is_lost = ptr::eq(unsafe { (*frame.func).common.scope }, LOST.get());
    let types = if is_lost { c"|SlO!abz" } else { c"|SlO!a" };
    // SAFETY: each type has its place, and `O` its class.
    let status = unsafe {
        engine::zend_parse_parameters(
            frame.This.u2.num_args,
            types.as_ptr(),
            &raw mut message,
            &raw mut code,
            &raw mut previous,
            ptr::from_ref(ce::throwable()),
            &raw mut keys,
            &raw mut completed,
            &raw mut result,
        )
    };
    let this = frame
        .get_self()
        .filter(|_| status == 0)
        .ok_or(Exit::Thrown)?;
    // SAFETY: the call frame keeps each argument alive.
    let (message, [previous, keys, result]) = unsafe {
        (
            message.as_ref(),
            [previous, keys, result].map(|it| it.as_ref()),
        )
    };
    if let Some(message) = message {
        write(
            ce::exception(),
            this,
            "message",
            Binary::new(message.as_bytes()),
        );
    }
    write(ce::exception(), this, "code", code);
    write(
        ce::exception(),
        this,
        "previous",
        previous.map(Zval::shallow_clone),
    );
    write(LOCK.get(), this, "keys", keys.map(Zval::shallow_clone));
    if is_lost {
        write(LOST.get(), this, "sectionCompleted", completed);
        write(LOST.get(), this, "result", result.map(Zval::shallow_clone));
    }
    Ok(())
}

fn get_keys(frame: &mut ExecuteData, result: &mut Zval) -> Outcome {
    let keys = read(LOCK.get(), frame, "keys")?;
    *result = if keys.is_array() {
        keys
    } else {
        Zval::new_array()
    };
    Ok(())
}

fn section_completed(frame: &mut ExecuteData, result: &mut Zval) -> Outcome {
    result.set_bool(read(LOST.get(), frame, "sectionCompleted")?.is_true());
    Ok(())
}

fn get_result(frame: &mut ExecuteData, result: &mut Zval) -> Outcome {
    *result = read(LOST.get(), frame, "result")?;
    Ok(())
}

fn step_completed(frame: &mut ExecuteData, result: &mut Zval) -> Outcome {
    result.set_bool(read(INTERRUPTED.get(), frame, "stepCompleted")?.is_true());
    Ok(())
}

fn get_step_result(frame: &mut ExecuteData, result: &mut Zval) -> Outcome {
    *result = read(INTERRUPTED.get(), frame, "result")?;
    Ok(())
}

fn read(scope: &ClassEntry, frame: &mut ExecuteData, name: &str) -> Outcome<Zval> {
    parse!(frame, c"");
    Ok(property(scope, frame.get_self().ok_or(Exit::Thrown)?, name))
}

fn property(scope: &ClassEntry, this: &mut ZendObject, name: &str) -> Zval {
    let mut scratch = Zval::new();
    // SAFETY: the engine always returns a value, which is copied before PHP runs again.
    let value = unsafe {
        &*engine::zend_read_property(
            scope,
            this,
            name.as_ptr().cast(),
            name.len(),
            true,
            &mut scratch,
        )
    };
    value.dereference().shallow_clone()
}

fn write(scope: &ClassEntry, object: &mut ZendObject, name: &str, value: impl IntoZval) {
    if let Ok(value) = value.into_zval(false) {
        // SAFETY: `scope` declares the property, and the engine takes its own reference.
        unsafe {
            engine::zend_update_property(scope, object, name.as_ptr().cast(), name.len(), &value)
        };
    }
}
