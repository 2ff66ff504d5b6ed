//! Declares methods to PHP. The stub file repeats the signatures, and a test compares the two.

use std::panic::AssertUnwindSafe;
use std::sync::atomic::{AtomicPtr, Ordering};

use ext_php_rs::args::{Arg, ArgInfoTables};
use ext_php_rs::builders::FunctionBuilder;
use ext_php_rs::flags::DataType;
use ext_php_rs::types::Zval;
use ext_php_rs::zend::{ClassEntry, ExecuteData, bailout, run_handler};

use super::engine::Fatal;
use super::events;

/// Why a method returns no value.
pub enum Exit {
    /// An exception is pending.
    Thrown,
    Fatal,
}

impl From<Fatal> for Exit {
    fn from(_: Fatal) -> Self {
        Self::Fatal
    }
}

pub type Outcome<T = ()> = Result<T, Exit>;

pub type Handler = extern "C" fn(&mut ExecuteData, &mut Zval);

pub struct Parameter {
    name: &'static str,
    kind: DataType,
    default: Option<&'static str>,
    is_nullable: bool,
    other_kind: Option<DataType>,
    is_sensitive: bool,
}

impl Parameter {
    pub fn or(mut self, kind: DataType) -> Self {
        self.other_kind = Some(kind);
        self
    }

    /// Keeps its value out of traces.
    pub fn sensitive(mut self) -> Self {
        self.is_sensitive = true;
        self
    }
}

pub fn required(name: &'static str, kind: DataType) -> Parameter {
    Parameter {
        name,
        kind,
        default: None,
        is_nullable: false,
        other_kind: None,
        is_sensitive: false,
    }
}

pub fn nullable(name: &'static str, kind: DataType) -> Parameter {
    Parameter {
        is_nullable: true,
        ..required(name, kind)
    }
}

/// `default` is PHP source, and `null` makes the type nullable.
pub fn optional(name: &'static str, kind: DataType, default: &'static str) -> Parameter {
    Parameter {
        default: Some(default),
        is_nullable: default == "null" && kind != DataType::Mixed,
        ..required(name, kind)
    }
}

pub fn declare<'a>(
    mut method: FunctionBuilder<'a>,
    parameters: &[Parameter],
    returns: Option<DataType>,
) -> FunctionBuilder<'a> {
    for Parameter {
        name,
        kind,
        default,
        is_nullable,
        other_kind,
        is_sensitive,
    } in parameters
    {
        let mut argument = Arg::new(*name, *kind);
        if let Some(kind) = other_kind {
            argument = argument.or(*kind);
        }
        if *is_sensitive {
            argument = argument.sensitive();
        }
        method = method.arg(match *default {
            _ if *is_nullable => argument.allow_null(),
            None => argument,
            Some(default) => argument.default(default),
        });
    }
    let required = parameters.iter().filter(|it| it.default.is_none()).count();
    method = method.required_args(required);
    match returns {
        Some(kind) => method.returns(kind, false, false),
        None => method,
    }
}

/// Turns a `fn(&mut ExecuteData, &mut Zval) -> Outcome` into a handler for the engine.
macro_rules! handler {
    ($method:expr) => {{
        extern "C" fn handler(
            frame: &mut ext_php_rs::zend::ExecuteData,
            result: &mut ext_php_rs::types::Zval,
        ) {
            $crate::php::signature::run($method, frame, result);
        }
        handler
    }};
}
pub(super) use handler;

pub fn run(
    method: fn(&mut ExecuteData, &mut Zval) -> Outcome,
    frame: &mut ExecuteData,
    result: &mut Zval,
) {
    super::lifecycle::WAS_CALLED.store(true, Ordering::Relaxed);
    run_handler(AssertUnwindSafe(|| {
        if matches!(method(frame, result), Err(Exit::Fatal)) || events::deliver().is_err() {
            // SAFETY: the method has returned, so the jump skips no destructor.
            unsafe { bailout() }
        }
    }));
}

/// A class that is registered at start-up.
pub struct Registered(AtomicPtr<ClassEntry>);

impl Registered {
    pub const fn new() -> Self {
        Self(AtomicPtr::new(std::ptr::null_mut()))
    }

    pub fn set(&self, class: &'static mut ClassEntry, signatures: ArgInfoTables) {
        // The engine goes on pointing into them.
        std::mem::forget(signatures);
        self.0.store(class, Ordering::Release);
    }

    pub fn get(&self) -> &'static ClassEntry {
        // SAFETY: each class is set before anything can name it, and lives as long as the module.
        unsafe { &*self.0.load(Ordering::Acquire) }
    }
}
