//! The only code that knows Zend.

mod arguments;
mod callback;
mod class;
mod construct;
mod coroutine;
mod engine;
mod events;
mod exceptions;
mod ini;
mod inspection;
mod interrupt;
mod lease;
mod lifecycle;
mod methods;
mod object;
mod section;
mod signature;

use ext_php_rs::builders::ModuleBuilder;

pub fn register(module: ModuleBuilder) -> ModuleBuilder {
    module
        .globals(&lifecycle::THREAD)
        .startup_function(lifecycle::start_module)
        .shutdown_function(lifecycle::end_process)
        .request_shutdown_function(lifecycle::end_script)
        .post_deactivate_function(lifecycle::end_request)
        .info_function(ini::print_info)
}
