//! What happens when the module starts, and when a Fiber, a request, a thread or the process ends.

use std::ffi::{c_int, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use ext_php_rs::zend::{ModuleGlobal, ModuleGlobals};

use super::{class, engine, events, exceptions, ini, interrupt};
use crate::lock::{self, FiberId, Session};
use crate::telemetry::metrics;

const SUCCESS: c_int = 0;
const FAILURE: c_int = -1;

/// Until a method is called, a request has nothing to clean up.
pub static WAS_CALLED: AtomicBool = AtomicBool::new(false);

pub static THREAD: ModuleGlobals<Thread> = ModuleGlobals::new();

/// The engine tells of a thread's end only to a module with globals, which must have a size.
#[derive(Default)]
pub struct Thread(#[expect(dead_code)] u8);

impl ModuleGlobal for Thread {
    fn gshutdown(&mut self) {
        if let Some(session) = Session::current().filter(|_| ext_php_rs::PHP_ZTS) {
            let _ = catch_unwind(AssertUnwindSafe(|| {
                session.end_thread();
                // SAFETY: it was leaked from a box, and only requests and `current()` refer to it.
                drop(unsafe { Box::from_raw(ptr::from_ref(session).cast_mut()) });
            }));
        }
    }
}

/// Starts no thread and opens no socket: under FPM this runs in the master, before it forks.
pub extern "C" fn start_module(_type: c_int, module_number: c_int) -> c_int {
    if lock::share_breakers()
        .and_then(|()| metrics::share())
        .is_err()
    {
        return FAILURE;
    }
    ini::register(module_number);
    // SAFETY: observers may be registered during start-up.
    unsafe { engine::zend_observer_fiber_destroy_register(end_fiber) };
    interrupt::start_module();
    exceptions::register()
        .and_then(|()| class::register())
        .map_or(FAILURE, |()| SUCCESS)
}

extern "C" fn end_fiber(context: *mut c_void) {
    interrupt::end_fiber(context);
    clean_up(|session| session.end_fiber(FiberId(context.addr())));
}

pub extern "C" fn end_script(_type: c_int, _module_number: c_int) -> c_int {
    if WAS_CALLED.load(Relaxed) {
        events::end_script();
    }
    SUCCESS
}

/// The last hook of a request: until now, a session handler may have used its locks.
pub extern "C" fn end_request() -> c_int {
    if WAS_CALLED.load(Relaxed) {
        interrupt::end_request();
        clean_up(Session::end_request);
        events::end_request();
    }
    SUCCESS
}

pub extern "C" fn end_process(module_type: c_int, module_number: c_int) -> c_int {
    // SAFETY: these are the numbers that the entries were registered under.
    unsafe { engine::zend_unregister_ini_entries_ex(module_number, module_type) };
    interrupt::end_module();
    clean_up(Session::end_process)
}

/// A panic must not abort the process: the leases clean up instead.
fn clean_up(step: impl FnOnce(&Session)) -> c_int {
    if let Some(session) = Session::current() {
        let _ = catch_unwind(AssertUnwindSafe(|| step(session)));
    }
    SUCCESS
}
