//! Declares the exception classes, with their constructors and getters.

use std::ptr;

use ext_php_rs::binary::Binary;
use ext_php_rs::builders::{ClassBuilder, ClassProperty, FunctionBuilder};
use ext_php_rs::convert::IntoZval;
use ext_php_rs::flags::{DataType, MethodFlags, PropertyFlags};
use ext_php_rs::types::{ZendObject, ZendStr, Zval};
use ext_php_rs::zend::{ClassEntry, ExecuteData, ce};

use crate::php::arguments::parse;
use crate::php::engine;
use crate::php::signature::{Exit, Outcome, Registered, declare, handler, optional};

pub static LOCK: Registered = Registered::new();
pub static TIMEOUT: Registered = Registered::new();
pub static LOST: Registered = Registered::new();
pub static STORE: Registered = Registered::new();
pub static DEADLOCK: Registered = Registered::new();
pub static NOT_HELD: Registered = Registered::new();
pub static UNSUPPORTED: Registered = Registered::new();
pub static INTERRUPTED: Registered = Registered::new();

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

pub fn property(scope: &ClassEntry, this: &mut ZendObject, name: &str) -> Zval {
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

pub fn write(scope: &ClassEntry, object: &mut ZendObject, name: &str, value: impl IntoZval) {
    if let Ok(value) = value.into_zval(false) {
        // SAFETY: `scope` declares the property, and the engine takes its own reference.
        unsafe {
            engine::zend_update_property(scope, object, name.as_ptr().cast(), name.len(), &value)
        };
    }
}
