//! The php.ini settings. They are checked when a lock is made: PHP would replace a value that is
//! refused at start-up with the default, and carry on.

mod info;

use std::ffi::{CStr, c_int};
use std::os::unix::ffi::OsStringExt;
use std::sync::Arc;
use std::time::Duration;

use ext_php_rs::ffi::{self, zend_ini_entry};
use ext_php_rs::flags::IniEntryPermission;
use ext_php_rs::types::ZendStr;
use ext_php_rs::zend::{IniEntryDef, IniEntryDefs, php_sapi_name};

use super::engine;
use crate::store::{self, Defaults, Dsn, Recent};
use crate::{lock, text};

pub use info::print_info;

const VARIABLE: &str = "DISTLOCK_DSN";
const NO_DSN: &str = "DistLock has no store to use. Add this line to php.ini, with your server: \
    distlock.dsn = \"redis://127.0.0.1:6379\" (or set DISTLOCK_DSN, or pass $dsn)";

struct Setting {
    name: &'static CStr,
    default: &'static CStr,
}

const DSN: Setting = Setting {
    name: c"distlock.dsn",
    default: c"",
};
const TTL: Setting = Setting {
    name: c"distlock.ttl",
    default: c"10",
};
const WAIT: Setting = Setting {
    name: c"distlock.wait",
    default: c"30",
};
const TIMEOUT: Setting = Setting {
    name: c"distlock.timeout",
    default: c"2",
};
const PREFIX: Setting = Setting {
    name: c"distlock.prefix",
    default: c"distlock:",
};

static ENTRIES: IniEntryDefs<6> = IniEntryDefs::new([
    IniEntryDef {
        displayer: Some(info::display_dsn),
        ..DSN.entry()
    },
    TTL.entry(),
    WAIT.entry(),
    TIMEOUT.entry(),
    PREFIX.entry(),
    IniEntryDef::end(),
]);

thread_local! {
    static PARSED: Recent<Arc<Dsn>> = Recent::default();
}

impl Setting {
    const fn entry(&self) -> IniEntryDef {
        IniEntryDef::new(self.name, self.default, IniEntryPermission::All)
    }

    /// Valid until PHP code runs again.
    fn value(&self) -> &[u8] {
        // SAFETY: the table holds a pointer to each registered entry.
        let value = unsafe {
            let entry = ffi::zend_hash_str_find(
                (*engine::globals()).ini_directives,
                self.name.as_ptr(),
                self.name.count_bytes(),
            );
            entry
                .as_ref()
                .and_then(|it| (*it.value.ptr.cast::<zend_ini_entry>()).value.as_ref())
        };
        let value = value.map(ZendStr::as_bytes).filter(|it| !is_blank(it));
        value.unwrap_or(self.default.to_bytes())
    }

    fn read<'a, T>(
        &'a self,
        parse: impl Fn(&'a str) -> Result<T, &'static str>,
    ) -> Result<T, String> {
        let value = self.value();
        let parsed = str::from_utf8(value)
            .map_err(|_| "must be UTF-8")
            .and_then(parse);
        parsed.map_err(|rule| {
            format!(
                "{} {rule}, {} given",
                self.name.to_string_lossy(),
                text::quoted(value)
            )
        })
    }
}

fn is_blank(value: &[u8]) -> bool {
    value.trim_ascii().is_empty()
}

pub fn register(module_number: c_int) {
    IniEntryDef::register(ENTRIES.as_slice(), module_number);
}

pub fn lease() -> Result<Duration, String> {
    TTL.read(|value| lock::lease(text::seconds(value)?))
}

pub fn wait() -> Result<Duration, String> {
    WAIT.read(|value| lock::wait(text::seconds(value)?))
}

/// Whether OPcache compiles whole functions and keeps their variables in registers across loops.
pub fn jit_keeps_loops_in_registers() -> bool {
    let value = |name| {
        let setting = Setting {
            name,
            default: c"0",
        };
        setting.value().to_ascii_lowercase()
    };
    let is_on = |name| !matches!(&*value(name), b"0" | b"off" | b"no" | b"false");
    let is_that_mode = match &*value(c"opcache.jit") {
        b"function" => true,
        // The digits are CPU, registers, trigger and level. Trigger 5 is the tracing JIT.
        [.., b'2', trigger, _] => *trigger != b'5',
        _ => false,
    };
    is_that_mode
        && is_on(c"opcache.jit_buffer_size")
        && is_on(c"opcache.enable")
        && (is_on(c"opcache.enable_cli") || php_sapi_name().as_deref() != Some("cli"))
}

pub enum DsnError {
    /// Completes the sentence "The argument …".
    Argument(String),
    Setting(String),
}

/// The constructor's DSN, else php.ini's, else the environment's.
pub fn dsn(argument: Option<&[u8]>) -> Result<Arc<Dsn>, DsnError> {
    if let Some(source) = argument {
        return parse_dsn(None, source);
    }
    let setting = DSN.value();
    if !setting.is_empty() {
        return parse_dsn(Some("distlock.dsn"), setting);
    }
    // FPM clears the environment, and .env loaders fill only the superglobals.
    let is_set = |value: &Vec<u8>| !is_blank(value);
    let variable = std::env::var_os(VARIABLE)
        .map(OsStringExt::into_vec)
        .filter(is_set);
    let variable = variable
        .or_else(|| engine::superglobal("_ENV", VARIABLE).filter(is_set))
        .or_else(|| engine::superglobal("_SERVER", VARIABLE).filter(is_set));
    let variable = variable.ok_or_else(|| DsnError::Setting(NO_DSN.into()))?;
    parse_dsn(Some(VARIABLE), &variable)
}

fn parse_dsn(setting: Option<&str>, source: &[u8]) -> Result<Arc<Dsn>, DsnError> {
    let invalid = |cause: &str| match setting {
        Some(name) => DsnError::Setting(format!("{name} is not a valid DSN: {cause}")),
        None => DsnError::Argument(format!("is not a valid DSN: {cause}")),
    };
    let source = str::from_utf8(source).map_err(|_| invalid("it is not UTF-8"))?;
    let defaults = Defaults {
        prefix: PREFIX.read(Ok).map_err(DsnError::Setting)?,
        timeout: TIMEOUT.read(store::timeout).map_err(DsnError::Setting)?,
    };
    let parse = || {
        Dsn::parse(source, defaults)
            .map(Arc::new)
            .map_err(|cause| invalid(&cause))
    };
    PARSED.with(|parsed| parsed.find_or_make(|dsn| dsn.is_parsed_from(source, defaults), parse))
}
