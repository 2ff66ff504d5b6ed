//! A distributed lock for PHP. A call goes one way: `php` → `lock` → `store`.

mod lock;
#[allow(unsafe_code)]
mod php;
#[allow(unsafe_code)]
mod process;
mod spin;
mod store;
mod telemetry;
mod text;

use ext_php_rs::prelude::*;

#[php_module]
pub fn module(module: ModuleBuilder) -> ModuleBuilder {
    php::register(module)
}
