//! What `phpinfo()` and `php --ri distlock` show.

use std::ffi::{CString, c_int};

use ext_php_rs::ffi::{self, zend_ini_entry};
use ext_php_rs::types::ZendStr;
use ext_php_rs::zend::ModuleEntry;
use ext_php_rs::{info_table_end, info_table_row, info_table_start};

use super::{is_blank, parse_dsn};
use crate::php::engine;
use crate::store;

pub extern "C" fn print_info(module: *mut ModuleEntry) {
    info_table_start!();
    info_table_row!("distlock", "enabled");
    info_table_row!("Version", env!("CARGO_PKG_VERSION"));
    info_table_row!("Stores", &*store::BUILT_IN.join(", "));
    info_table_end!();
    // SAFETY: the engine passed this module.
    unsafe { engine::display_ini_entries(module) };
}

/// Shows the DSN as it was understood, which leaves out its secrets.
pub unsafe extern "C" fn display_dsn(entry: *mut zend_ini_entry, which: c_int) {
    const ORIGINAL: c_int = 1;
    // SAFETY: the engine passes a live entry, whose values are strings or null.
    let value = unsafe {
        let entry = &*entry;
        let is_original = which == ORIGINAL && entry.modified != 0;
        if is_original {
            entry.orig_value
        } else {
            entry.value
        }
        .as_ref()
    };
    let shown = match value.map(ZendStr::as_bytes).filter(|it| !is_blank(it)) {
        None => "no value".into(),
        Some(source) => parse_dsn(None, source).map_or("(not valid)".into(), |dsn| dsn.to_string()),
    };
    // The page may be HTML.
    let shown = CString::new(shown.replace(['<', '>', '&'], "?")).unwrap_or_default();
    // SAFETY: the format takes the one C string that is given.
    unsafe { ffi::php_printf(c"%s".as_ptr(), shown.as_ptr()) };
}
