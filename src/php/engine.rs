//! The parts of the engine that ext-php-rs does not bind, or binds behind a lock.

use std::ffi::{CString, c_char, c_int, c_void};
use std::panic::AssertUnwindSafe;
use std::ptr;
use std::sync::atomic::{AtomicBool, Ordering};

use ext_php_rs::ffi::{self, zend_executor_globals, zend_fcall_info, zend_fcall_info_cache};
use ext_php_rs::types::{ZendObject, Zval};
use ext_php_rs::zend::{CatchError, ClassEntry, ModuleEntry, try_catch};

use crate::lock::{FiberId, Pause};

unsafe extern "C" {
    pub static spl_ce_RuntimeException: *const ClassEntry;

    pub fn display_ini_entries(module: *mut ModuleEntry);
    pub fn zend_argument_type_error(position: u32, format: *const c_char, ...);
    pub fn zend_argument_value_error(position: u32, format: *const c_char, ...);
    pub fn zend_call_function(
        call: *mut zend_fcall_info,
        cache: *mut zend_fcall_info_cache,
    ) -> c_int;
    pub fn zend_exception_set_previous(exception: *mut ZendObject, previous: *mut ZendObject);
    pub fn zend_is_auto_global_str(name: *const c_char, length: usize) -> bool;
    pub fn zend_observer_fiber_destroy_register(handler: extern "C" fn(*mut c_void));
    pub fn zend_parse_parameters(count: u32, types: *const c_char, ...) -> c_int;
    pub fn zend_read_property(
        scope: *const ClassEntry,
        object: *mut ZendObject,
        name: *const c_char,
        length: usize,
        silent: bool,
        scratch: *mut Zval,
    ) -> *mut Zval;
    pub fn zend_unregister_ini_entries_ex(module_number: c_int, module_type: c_int);
    pub fn zend_update_property(
        scope: *const ClassEntry,
        object: *mut ZendObject,
        name: *const c_char,
        length: usize,
        value: *const Zval,
    );

    fn php_log_err_with_severity(message: *const c_char, severity: c_int);
    fn zend_clear_exception();
    fn zend_fiber_switch_block();
    fn zend_fiber_switch_unblock();
    fn zend_is_graceful_exit(exception: *const ZendObject) -> bool;
    fn zend_is_unwind_exit(exception: *const ZendObject) -> bool;
    fn zend_timeout(dummy: c_int) -> !;
}

pub fn globals() -> *mut zend_executor_globals {
    // SAFETY: only PHP's threads come here, and each has its globals.
    unsafe { ffi::ext_php_rs_executor_globals() }
}

pub fn current_fiber() -> FiberId {
    // SAFETY: a plain read of this thread's globals.
    FiberId(unsafe { (*globals()).current_fiber_context }.addr())
}

pub fn has_exception() -> bool {
    // SAFETY: a plain read of this thread's globals.
    !unsafe { (*globals()).exception }.is_null()
}

/// Whether the stack is unwinding for `exit()` or a destroyed Fiber, which nothing may replace.
pub fn is_exiting() -> bool {
    // SAFETY: the exception is checked for null first.
    unsafe {
        let exception = (*globals()).exception;
        !exception.is_null() && (zend_is_unwind_exit(exception) || zend_is_graceful_exit(exception))
    }
}

/// A fatal error that was stopped on its way out, so that locks and Rust values could be dropped.
pub struct Fatal;

/// Runs PHP code. The caller has to pass a `Fatal` on to the engine.
pub fn catch_fatal<T>(run: impl FnOnce() -> T) -> Result<T, Fatal> {
    match try_catch(AssertUnwindSafe(run)) {
        Ok(value) => Ok(value),
        Err(CatchError::Bailout) => Err(Fatal),
        Err(panic) => std::panic::resume_unwind(Box::new(panic.to_string())),
    }
}

/// Runs PHP code as the engine runs a destructor: on this Fiber alone, and with any pending
/// exception put aside. What it throws is dropped, but an `exit()` goes on.
pub fn aside(run: impl FnOnce()) -> Result<(), Fatal> {
    let globals = globals();
    // SAFETY: the current frame is one of our methods. The exception has one owner throughout.
    unsafe {
        let (pending, thrown_at) = ((*globals).exception, (*globals).opline_before_exception);
        (*globals).exception = ptr::null_mut();
        zend_fiber_switch_block();
        let outcome = catch_fatal(|| {
            run();
            // The destructor of an exception may throw another.
            while has_exception() && !is_exiting() {
                zend_clear_exception();
            }
        });
        zend_fiber_switch_unblock();
        if outcome.is_ok() && !has_exception() {
            ((*globals).exception, (*globals).opline_before_exception) = (pending, thrown_at);
        }
        outcome
    }
}

/// Calls a callable for its effect. Whatever it throws stays pending.
pub fn call_with(callable: Zval, mut argument: Zval) {
    let (callable, mut result) = (&raw const callable, Zval::new());
    // SAFETY: each value outlives the call, and the engine checks the callable.
    unsafe {
        ffi::_call_user_function_impl(
            ptr::null_mut(),
            callable.cast_mut(),
            &mut result,
            1,
            &mut argument,
            ptr::null_mut(),
        );
    }
}

/// Makes the VM call its interrupt hook. It lives as long as this thread.
pub fn interrupt_flag() -> &'static AtomicBool {
    // SAFETY: the flag is atomic in the engine too.
    unsafe { AtomicBool::from_ptr(&raw mut (*globals()).vm_interrupt.value) }
}

/// Does what the VM does between opcodes: enforces the time limit and runs signal handlers.
pub fn run_signal_handlers() -> Result<Pause, Fatal> {
    let globals = globals();
    // SAFETY: the flag is atomic in the engine too, and lives as long as this thread.
    let timed_out = unsafe { AtomicBool::from_ptr(&raw mut (*globals).timed_out.value) };
    if !interrupt_flag().swap(false, Ordering::SeqCst) {
        return Ok(Pause::NothingRan);
    }
    // SAFETY: the current frame is one of our methods, where PHP code may be called.
    catch_fatal(|| unsafe {
        if timed_out.load(Ordering::SeqCst) {
            zend_timeout(0);
        } else if let Some(hook) = ffi::zend_interrupt_function {
            hook((*globals).current_execute_data);
        }
    })?;
    Ok(if has_exception() {
        Pause::Stop
    } else {
        Pause::HandlersRan
    })
}

/// Writes to PHP's error log, without raising an error that a handler could turn into a throw.
pub fn log(line: &str) {
    let line = CString::new(format!("distlock: {line}")).unwrap_or_default();
    // SAFETY: the message is a C string.
    unsafe { php_log_err_with_severity(line.as_ptr(), libc::LOG_WARNING) };
}

/// Reads `$_ENV[$name]` or `$_SERVER[$name]`, as the script has left it.
pub fn superglobal(array: &str, name: &str) -> Option<Vec<u8>> {
    // SAFETY: the first call fills a lazy superglobal; the table is read before PHP runs again.
    let symbols = unsafe {
        zend_is_auto_global_str(array.as_ptr().cast(), array.len());
        &(*globals()).symbol_table
    };
    let array = symbols.get(array)?.dereference().array()?;
    Some(
        array
            .get(name)?
            .dereference()
            .zend_str()?
            .as_bytes()
            .to_vec(),
    )
}
