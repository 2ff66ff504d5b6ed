//! Calls PHP code.

use std::mem::{self, ManuallyDrop};

use ext_php_rs::ffi::{ZEND_ACC_GENERATOR, zend_fcall_info, zend_fcall_info_cache};
use ext_php_rs::types::Zval;

use super::engine::{self, Fatal};
use super::signature::{Exit, Outcome};

/// The two places of an `f` or `f!`. The call frame owns what they point to.
pub struct Callback {
    pub call: ManuallyDrop<zend_fcall_info>,
    pub cache: zend_fcall_info_cache,
}

impl Callback {
    pub fn unset() -> Self {
        // SAFETY: all zeroes is the engine's own empty value of both.
        unsafe { mem::zeroed() }
    }

    pub fn is_set(&self) -> bool {
        self.call.size != 0
    }

    /// A generator's body would run after the call, with no protection.
    pub fn refuse_generator(&self, position: u32) -> Outcome {
        if self.flags_and_required_arguments().0 & ZEND_ACC_GENERATOR == 0 {
            return Ok(());
        }
        let rule = c"must not be a generator, whose body would run after this call has ended";
        // SAFETY: the format has no placeholder.
        unsafe { engine::zend_argument_type_error(position, rule.as_ptr()) };
        Err(Exit::Thrown)
    }

    /// Passes `argument` if the callback requires one. None if it threw or exited.
    pub fn call(&mut self, argument: Option<&mut Zval>) -> Result<Option<Zval>, Fatal> {
        // After a fatal error the slot may hold anything.
        let mut result = ManuallyDrop::new(Zval::new());
        self.call.retval = &raw mut *result;
        if let Some(argument) = argument {
            self.call.params = argument;
            self.call.param_count = self.flags_and_required_arguments().1.min(1);
        }
        // SAFETY: the parser filled both, and the pointers above outlive the call.
        engine::catch_fatal(|| unsafe {
            engine::zend_call_function(&raw mut *self.call, &raw mut self.cache)
        })?;
        let result = ManuallyDrop::into_inner(result);
        Ok(match result.reference() {
            _ if engine::has_exception() => None,
            Some(value) => Some(value.shallow_clone()),
            None => Some(result),
        })
    }

    /// Zeroes for a `__call` method, which has no function until it is called.
    fn flags_and_required_arguments(&self) -> (u32, u32) {
        // SAFETY: every kind of function starts with the common fields.
        let common = unsafe { self.cache.function_handler.as_ref().map(|it| &it.common) };
        common.map_or((0, 0), |common| (common.fn_flags, common.required_num_args))
    }
}
