//! Declares a final class whose objects carry a Rust value.

use std::rc::Rc;

use ext_php_rs::builders::{ClassBuilder, FunctionBuilder};
use ext_php_rs::class::RegisteredClass;
use ext_php_rs::ffi::zend_function;
use ext_php_rs::flags::{ClassFlags, DataType, MethodFlags};
use ext_php_rs::types::ZendStr;
use ext_php_rs::zend::{ClassEntry, ExecuteData};

use super::engine;
use super::exceptions::error;
use super::signature::{Handler, Outcome, Parameter, declare};

pub type Method = (&'static str, Handler, Vec<Parameter>, DataType);

/// A class's Rust side. A method copies the `Rc`, since a section may call `__construct` again.
pub trait Object: RegisteredClass {
    type Value;

    fn value(&self) -> &Rc<Self::Value>;
}

/// By hand, because the library's macros can declare neither PHP's coercion nor its errors.
macro_rules! object {
    ($class:ident($value:ty), $name:literal, $parameters:expr, $construct:path) => {
        pub struct $class(pub std::rc::Rc<$value>);

        const _: () = {
            use std::rc::Rc;

            use ext_php_rs::builders::{ClassBuilder, FunctionBuilder};
            use ext_php_rs::class::*;
            use ext_php_rs::convert::IntoZvalDyn;
            use ext_php_rs::describe::DocComments;
            use ext_php_rs::flags::{ConstantFlags, MethodFlags};

            static METADATA: ClassMetadata<$class> = ClassMetadata::new(&[]);

            impl $crate::php::object::Object for $class {
                type Value = $value;

                fn value(&self) -> &Rc<$value> {
                    &self.0
                }
            }

            impl RegisteredClass for $class {
                const CLASS_NAME: &'static str = $name;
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
                        constructor: |frame| match $construct(frame) {
                            Ok(value) => ConstructorResult::Ok(Self(Rc::new(value))),
                            Err(_thrown) => ConstructorResult::ArgError,
                        },
                        build_fn: |it| $crate::php::signature::declare(it, &$parameters, None),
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
        };
    };
}
pub(super) use object;

pub fn this<T: Object>(frame: &mut ExecuteData) -> Outcome<Rc<T::Value>> {
    let value = frame.get_object::<T>().map(|it| Rc::clone(it.value()));
    value.ok_or_else(|| error(&format!("This {}'s constructor has not run", T::CLASS_NAME)))
}

pub fn builder<T: Object>(instance: Vec<Method>, statics: Vec<Method>) -> ClassBuilder {
    let mut class = ClassBuilder::new(T::CLASS_NAME)
        .flags(ClassFlags::Final | ClassFlags::NoDynamicProperties)
        .object_override::<T>();
    let public = MethodFlags::Public;
    for (methods, flags) in [(instance, public), (statics, public | MethodFlags::Static)] {
        for (name, handler, parameters, returns) in methods {
            let method = FunctionBuilder::new(name, handler);
            class = class.method(declare(method, &parameters, Some(returns)), flags);
        }
    }
    class
}

/// Keeps the `$dsn` at this position of a method that has just been registered out of traces.
pub fn hide_dsn(class: &mut ClassEntry, method: &str, position: u32) {
    const PERSISTENT: u32 = 1;
    let name = ZendStr::new_interned("SensitiveParameter", true).into_raw();
    if let Some(method) = find(class, method) {
        // SAFETY: nothing else refers to the method yet.
        unsafe {
            let attributes = &raw mut (*method).common.attributes;
            engine::zend_add_attribute(attributes, name, 0, PERSISTENT, position, 0);
        }
    }
}

/// Makes the constructor's first parameter take an array too. The library has no union types.
pub fn allow_array(class: &mut ClassEntry) {
    const MAY_BE_ARRAY: u32 = 1 << 7;
    // SAFETY: the constructor has a first parameter, declared in memory that this module owns.
    unsafe { (*(*class.constructor).common.arg_info).type_.type_mask |= MAY_BE_ARRAY };
}

fn find(class: &ClassEntry, method: &str) -> Option<*mut zend_function> {
    // SAFETY: a function table holds pointers to functions.
    unsafe { class.function_table.get(method)?.ptr() }
}
