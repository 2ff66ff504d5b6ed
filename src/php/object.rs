//! Declares a final class whose objects carry a Rust value.

use std::rc::Rc;

use ext_php_rs::builders::{ClassBuilder, FunctionBuilder};
use ext_php_rs::class::RegisteredClass;
use ext_php_rs::flags::{ClassFlags, DataType, MethodFlags};
use ext_php_rs::zend::ExecuteData;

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
        #[derive(Clone)]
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

                fn clone_fn() -> Option<fn(&Self) -> Self> {
                    Some(Self::clone)
                }
            }
        };
    };
}
pub(super) use object;

pub fn this<T: Object>(frame: &mut ExecuteData) -> Outcome<Rc<T::Value>> {
    let value = frame
        .get_object::<T>()
        .and_then(|it| Some(Rc::clone(it.try_borrow().ok()?.value())));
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
