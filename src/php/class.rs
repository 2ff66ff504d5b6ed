//! Declares the classes `DistLock` and `DistLock\Lease`, and the interface `DistLock\Lock`.

use ext_php_rs::builders::{ClassBuilder, FunctionBuilder};
use ext_php_rs::class::RegisteredClass;
use ext_php_rs::flags::DataType::{Array, Bool, Callable, Double, Long, Mixed, Void};
use ext_php_rs::flags::{ClassFlags, DataType, MethodFlags};

use super::lease::{self, LeaseState};
use super::object::{self, Method, object};
use super::signature::{Parameter, Registered, declare, handler, nullable, optional, required};
use super::{construct, events, inspection, methods};
use crate::lock::Terms;

static INTERFACE: Registered = Registered::new();

// Only a description: holds belong to their owner, and connections to the thread.
object!(
    DistLock(Terms),
    "DistLock",
    with_terms([key().or(Array)]),
    construct::exclusive
);
object!(
    Lease(LeaseState),
    "DistLock\\Lease",
    lease_parameters(),
    lease::construct
);

macro_rules! methods {
    ($($name:literal($($parameter:expr),*) -> $returns:expr => $handler:path;)*) => {
        vec![$(($name, handler!($handler), vec![$($parameter),*], $returns)),*]
    };
}

fn lock_methods() -> Vec<Method> {
    let section = || required("section", Callable);
    let busy = optional("busy", Callable, "null");
    methods! {
        "synchronized"(section()) -> Mixed => methods::synchronized;
        "trySynchronized"(section(), busy) -> Mixed => methods::try_synchronized;
        "acquire"(optional("wait", Double, "null")) -> Void => methods::acquire;
        "tryAcquire"(optional("wait", Double, "0.0")) -> Bool => methods::try_acquire;
        "release"() -> Void => methods::release;
        "isHeld"() -> Bool => methods::is_held;
        "assertHeld"() -> Void => methods::assert_held;
        "holdCount"() -> Long => methods::hold_count;
        "remaining"() -> Double => methods::remaining;
        "fence"(optional("key", DataType::String, "null")) -> Long => methods::fence;
        "extend"(required("ttl", Double)) -> Void => methods::extend;
        "inspect"() -> Array => inspection::inspect;
        "forceRelease"() -> Bool => inspection::force_release;
    }
}

fn static_methods() -> Vec<Method> {
    let lock = DataType::object("DistLock");
    let mut statics: Vec<Method> = vec![
        (
            "shared",
            handler!(construct::shared),
            with_terms([key()]),
            lock,
        ),
        (
            "semaphore",
            handler!(construct::semaphore),
            with_terms([key(), required("permits", Long)]),
            lock,
        ),
    ];
    statics.extend::<Vec<Method>>(methods! {
        "uninterruptible"(required("step", Callable)) -> Mixed => methods::uninterruptible;
        "checkpoint"() -> Long => methods::checkpoint;
        "reset"(optional("since", Long, "0")) -> Void => methods::reset;
        "keys"(dsn()) -> Array => inspection::keys;
        "diagnose"(dsn()) -> Array => inspection::diagnose;
        "metrics"() -> DataType::String => events::metrics;
        "onEvent"(nullable("listener", Callable)) -> Void => events::on_event;
    });
    statics
}

fn key() -> Parameter {
    required("key", DataType::String)
}

fn dsn() -> Parameter {
    optional("dsn", DataType::String, "null").sensitive()
}

fn with_terms(first: impl IntoIterator<Item = Parameter>) -> Vec<Parameter> {
    let terms = [
        optional("ttl", Double, "null"),
        optional("wait", Double, "null"),
        dsn(),
        optional("renew", Bool, "true"),
        optional("maxHold", Double, "null"),
        optional("interrupt", Bool, "true"),
        optional("confirm", Bool, "true"),
    ];
    first.into_iter().chain(terms).collect()
}

fn lease_parameters() -> [Parameter; 4] {
    [
        key(),
        required("ttl", Double),
        optional("owner", DataType::String, "null"),
        dsn(),
    ]
}

fn lease_methods() -> Vec<Method> {
    let wait = || optional("wait", Double, "0.0");
    methods! {
        "owner"() -> DataType::String => lease::owner;
        "tryAcquire"(wait()) -> Bool => lease::try_acquire;
        "tryAcquireShared"(wait()) -> Bool => lease::try_acquire_shared;
        "promote"() -> Bool => lease::promote;
        "demote"() -> Bool => lease::demote;
        "extend"(required("ttl", Double)) -> Bool => lease::extend;
        "release"() -> Bool => lease::release;
        "isHeld"() -> Bool => lease::is_held;
        "fence"() -> Long => lease::fence;
        "synchronized"(required("section", Callable)) -> Mixed => lease::synchronized;
    }
}

pub fn register() -> ext_php_rs::error::Result<()> {
    let mut interface = ClassBuilder::new("DistLock\\Lock").flags(ClassFlags::Interface);
    for (name, _, parameters, returns) in lock_methods() {
        let method = FunctionBuilder::new_abstract(name);
        let method = declare(method, &parameters, Some(returns));
        interface = interface.method(method, MethodFlags::Public);
    }
    interface
        .registration(|class, signatures| INTERFACE.set(class, signatures))
        .register()?;

    object::builder::<DistLock>(lock_methods(), static_methods())
        .implements((|| INTERFACE.get(), "DistLock\\Lock"))
        .registration(|class, signatures| {
            DistLock::get_metadata().set_ce(class);
            DistLock::get_metadata().set_arg_info(signatures);
        })
        .register()?;

    object::builder::<Lease>(lease_methods(), vec![])
        .registration(|class, signatures| {
            Lease::get_metadata().set_ce(class);
            Lease::get_metadata().set_arg_info(signatures);
        })
        .register()
}
