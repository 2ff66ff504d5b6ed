//! Declares the class `DistLock` and the interface `DistLock\Lock`.

use std::rc::Rc;

use ext_php_rs::builders::{ClassBuilder, FunctionBuilder};
use ext_php_rs::class::{
    ClassEntryInfo, ClassMetadata, ConstructorMeta, ConstructorResult, RegisteredClass,
};
use ext_php_rs::convert::IntoZvalDyn;
use ext_php_rs::describe::DocComments;
use ext_php_rs::ffi::zend_function;
use ext_php_rs::flags::DataType::{Bool, Callable, Double, Long, Mixed, Void};
use ext_php_rs::flags::{ClassFlags, ConstantFlags, DataType, MethodFlags};
use ext_php_rs::types::ZendStr;
use ext_php_rs::zend::ClassEntry;

use super::signature::{Handler, Parameter, Registered, declare, handler, optional, required};
use super::{engine, methods};
use crate::lock::Terms;

static INTERFACE: Registered = Registered::new();
static METADATA: ClassMetadata<DistLock> = ClassMetadata::new(&[]);

/// Only a description: holds belong to their owner, and connections to the thread. A method
/// copies the `Rc`, since a section may call `__construct` again.
pub struct DistLock(pub Rc<Terms>);

type Method = (&'static str, Handler, Vec<Parameter>, DataType);

fn instance_methods() -> Vec<Method> {
    let section = || required("section", Callable);
    let busy = optional("busy", Callable, "null");
    let wait = |default| vec![optional("wait", Double, default)];
    let key = optional("key", DataType::String, "null");
    vec![
        (
            "synchronized",
            handler!(methods::synchronized),
            vec![section()],
            Mixed,
        ),
        (
            "trySynchronized",
            handler!(methods::try_synchronized),
            vec![section(), busy],
            Mixed,
        ),
        ("acquire", handler!(methods::acquire), wait("null"), Void),
        (
            "tryAcquire",
            handler!(methods::try_acquire),
            wait("0.0"),
            Bool,
        ),
        ("release", handler!(methods::release), vec![], Void),
        ("isHeld", handler!(methods::is_held), vec![], Bool),
        ("assertHeld", handler!(methods::assert_held), vec![], Void),
        ("holdCount", handler!(methods::hold_count), vec![], Long),
        ("remaining", handler!(methods::remaining), vec![], Double),
        ("fence", handler!(methods::fence), vec![key], Long),
        (
            "extend",
            handler!(methods::extend),
            vec![required("ttl", Double)],
            Void,
        ),
    ]
}

fn static_methods() -> Vec<Method> {
    vec![
        (
            "uninterruptible",
            handler!(methods::uninterruptible),
            vec![required("step", Callable)],
            Mixed,
        ),
        ("reset", handler!(methods::reset), vec![], Void),
    ]
}

fn constructor(method: FunctionBuilder) -> FunctionBuilder {
    let parameters = [
        required("key", DataType::String),
        optional("ttl", Double, "null"),
        optional("wait", Double, "null"),
        optional("dsn", DataType::String, "null"),
        optional("renew", Bool, "true"),
        optional("maxHold", Double, "null"),
        optional("interrupt", Bool, "true"),
    ];
    declare(method, &parameters, None)
}

pub fn register() -> ext_php_rs::error::Result<()> {
    let public = MethodFlags::Public;
    let mut interface = ClassBuilder::new("DistLock\\Lock").flags(ClassFlags::Interface);
    for (name, _, parameters, returns) in instance_methods() {
        let method = declare(
            FunctionBuilder::new_abstract(name),
            &parameters,
            Some(returns),
        );
        interface = interface.method(method, public);
    }
    interface
        .registration(|class, signatures| INTERFACE.set(class, signatures))
        .register()?;

    let mut class = ClassBuilder::new(DistLock::CLASS_NAME)
        .flags(ClassFlags::Final | ClassFlags::NoDynamicProperties)
        .implements((|| INTERFACE.get(), "DistLock\\Lock"))
        .object_override::<DistLock>();
    let kinds = [
        (instance_methods(), public),
        (static_methods(), public | MethodFlags::Static),
    ];
    for (methods, flags) in kinds {
        for (name, handler, parameters, returns) in methods {
            let method = declare(
                FunctionBuilder::new(name, handler),
                &parameters,
                Some(returns),
            );
            class = class.method(method, flags);
        }
    }
    class
        .registration(|class, signatures| {
            hide_dsn_from_traces(class);
            METADATA.set_ce(class);
            METADATA.set_arg_info(signatures);
        })
        .register()
}

fn hide_dsn_from_traces(class: &mut ClassEntry) {
    const PERSISTENT: u32 = 1;
    const DSN_POSITION: u32 = 4;
    let constructor: *mut zend_function = class.constructor;
    let name = ZendStr::new_interned("SensitiveParameter", true).into_raw();
    // SAFETY: the constructor has just been registered, and nothing else refers to it yet.
    unsafe {
        let attributes = &raw mut (*constructor).common.attributes;
        engine::zend_add_attribute(attributes, name, 0, PERSISTENT, DSN_POSITION, 0);
    }
}

/// By hand, because the macros can declare neither PHP's coercion nor its error messages.
impl RegisteredClass for DistLock {
    const CLASS_NAME: &'static str = "DistLock";
    const BUILDER_MODIFIER: Option<fn(ClassBuilder) -> ClassBuilder> = None;
    const EXTENDS: Option<ClassEntryInfo> = None;
    const IMPLEMENTS: &'static [ClassEntryInfo] = &[];

    fn get_metadata() -> &'static ClassMetadata<Self> {
        &METADATA
    }

    fn method_builders() -> Vec<(FunctionBuilder<'static>, MethodFlags)> {
        Vec::new()
    }

    fn constructor() -> Option<ConstructorMeta<Self>> {
        Some(ConstructorMeta {
            constructor: |frame| match methods::construct(frame) {
                Ok(terms) => ConstructorResult::Ok(Self(Rc::new(terms))),
                Err(_thrown) => ConstructorResult::ArgError,
            },
            build_fn: constructor,
            flags: None,
        })
    }

    fn constants() -> &'static [(
        &'static str,
        &'static dyn IntoZvalDyn,
        DocComments,
        ConstantFlags,
    )] {
        &[]
    }

    fn clone_obj(&self) -> Option<Self> {
        Some(Self(Rc::clone(&self.0)))
    }
}
