//! Keeps locks out of Swoole's and OpenSwoole's coroutines.
//!
//! They switch stacks without telling the engine, so all would count as one Fiber, and none could
//! be interrupted. And a wait would stop every one of them, the holder included.

use std::cell::Cell;
use std::mem::MaybeUninit;
use std::ptr;

use ext_php_rs::ffi::{self, zend_function};
use ext_php_rs::types::{ZendHashTable, Zval};
use ext_php_rs::zend::{ClassEntry, ExecuteData};

use super::signature::Outcome;
use super::{engine, exceptions};
use crate::store::Name;

const CLASSES: [&str; 2] = ["swoole\\coroutine", "openswoole\\coroutine"];
const REFUSAL: &str = "cannot be held or waited for inside a Swoole coroutine. \
    Take it outside the coroutine, or set the server's enable_coroutine to false";

thread_local! {
    /// `getCid()` or null, with the number of modules at the time: `dl()` may add one.
    static GET_CID: Cell<(u32, *mut zend_function)> = const { Cell::new((0, ptr::null_mut())) };
}

unsafe extern "C" {
    static mut module_registry: ZendHashTable;
}

pub fn refuse(names: &[Name]) -> Outcome {
    match is_running() {
        true => Err(exceptions::unsupported(names, REFUSAL)),
        false => Ok(()),
    }
}

pub fn is_running() -> bool {
    // SAFETY: only start-up and `dl()`, which a threaded PHP refuses, change the registry.
    let modules = unsafe { module_registry.nNumOfElements };
    if GET_CID.get().0 != modules {
        let found = CLASSES.into_iter().find_map(find_get_cid);
        GET_CID.set((modules, found.unwrap_or_default()));
    }
    let get_cid = GET_CID.get().1;
    !get_cid.is_null() && current_id(get_cid) > 0
}

#[cold]
fn find_get_cid(class: &str) -> Option<*mut zend_function> {
    // SAFETY: these tables hold pointers to classes and to functions.
    unsafe {
        let class = (*(*engine::globals()).class_table).get(class)?;
        let methods = &(*class.value.ptr.cast::<ClassEntry>()).function_table;
        let method = methods.get("getcid")?.ptr::<zend_function>()?;
        // An IDE's stubs may declare the class too.
        (u32::from((*method).type_) == ffi::ZEND_INTERNAL_FUNCTION).then_some(method)
    }
}

/// Not through the engine, which would go on to run signal handlers and interruptions.
#[inline(never)]
fn current_id(get_cid: *mut zend_function) -> i64 {
    let (mut frame, mut id) = (MaybeUninit::<ExecuteData>::zeroed(), Zval::new());
    // SAFETY: the method is static and takes no argument, which is what a zeroed frame says.
    unsafe {
        (*frame.as_mut_ptr()).func = get_cid;
        if let Some(handler) = (*get_cid).internal_function.handler {
            handler(frame.as_mut_ptr(), &mut id);
        }
    }
    id.long().unwrap_or(0)
}
