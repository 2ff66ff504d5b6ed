//! Brings events to PHP's error log and to the request's listener.
//!
//! The listener runs as an owner of its own, cannot switch Fibers, and throws into the log: so
//! nothing that it does reaches the holds that it is told about.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::mem::ManuallyDrop;

use ext_php_rs::binary::Binary;
use ext_php_rs::error::Result;
use ext_php_rs::types::{ZendHashTable, Zval};
use ext_php_rs::zend::ExecuteData;

use super::arguments::parse;
use super::callback::Callback;
use super::engine::{self, Fatal};
use super::signature::{Exit, Outcome};
use super::{coroutine, exceptions};
use crate::lock::{Claimant, FiberId, Session};
use crate::telemetry::{self, Event, Kind, metrics};
use crate::{store, text};

/// No Fiber has this address.
const LISTENER_AS_OWNER: FiberId = FiberId(1);
/// Nor this one, which is never granted a lock.
const NOBODY: FiberId = FiberId(2);

thread_local! {
    // Never dropped with the thread: its memory is the request's.
    static LISTENER: RefCell<Option<ManuallyDrop<Zval>>> = const { RefCell::new(None) };
    static UNHEARD: RefCell<VecDeque<Event>> = const { RefCell::new(VecDeque::new()) };
    static IS_IN_LISTENER: Cell<bool> = const { Cell::new(false) };
}

pub fn on_event(frame: &mut ExecuteData, _: &mut Zval) -> Outcome {
    let mut listener = Callback::unset();
    parse!(frame, c"f!", listener.call, listener.cache);
    set_listener(
        listener
            .is_set()
            .then(|| listener.call.function_name.shallow_clone()),
    );
    Ok(())
}

pub fn metrics(frame: &mut ExecuteData, result: &mut Zval) -> Outcome {
    parse!(frame, c"");
    let text = metrics::render().unwrap_or_default();
    result.set_string(&text, false).map_err(|_| Exit::Thrown)
}

/// The owner of whatever is locked from here.
pub fn current_owner() -> FiberId {
    match is_in_listener() {
        _ if coroutine::is_running() => NOBODY,
        true => LISTENER_AS_OWNER,
        false => engine::current_fiber(),
    }
}

pub fn is_in_listener() -> bool {
    IS_IN_LISTENER.get()
}

/// Runs no PHP code, so it is safe wherever the engine stops.
pub fn write_log() {
    store::take_notices().iter().for_each(|it| engine::log(it));
    let events = Session::current().map(|session| session.watchdog().journal.take());
    for event in events.unwrap_or_default() {
        if event.kind.is_logged() {
            engine::log(&event.line(&Claimant::of(&event.claim.token).owner));
        }
        // A listener that heard of its own locks would never end. These two are the watchdog's.
        let is_news = !is_in_listener() || matches!(event.kind, Kind::Lost | Kind::HeldLong);
        if is_news && LISTENER.with_borrow(Option::is_some) {
            UNHEARD.with_borrow_mut(|unheard| unheard.push_back(event));
        }
    }
}

/// Logs, and calls the listener. Says whether it did the latter.
#[inline(never)]
pub fn deliver() -> Result<bool, Fatal> {
    write_log();
    let mut has_called = false;
    while !is_in_listener()
        && let Some(event) = UNHEARD.with_borrow_mut(VecDeque::pop_front)
    {
        let listener = LISTENER.with_borrow(|it| it.as_ref().map(|it| it.shallow_clone()));
        if let (Some(listener), Ok(event)) = (listener, describe(&event))
            && !engine::is_exiting()
        {
            has_called = true;
            call(listener, event)?;
        }
    }
    Ok(has_called)
}

/// While PHP values can still be freed.
pub fn end_script() {
    write_log();
    let _ = engine::catch_fatal(|| set_listener(None));
}

pub fn end_request() {
    LISTENER.take();
    telemetry::set_listened(false);
    IS_IN_LISTENER.set(false);
    UNHEARD.take();
    write_log();
}

fn set_listener(listener: Option<Zval>) {
    telemetry::set_listened(listener.is_some());
    // Outside the borrow, since it may run a destructor.
    drop(
        LISTENER
            .replace(listener.map(ManuallyDrop::new))
            .map(ManuallyDrop::into_inner),
    );
}

fn call(listener: Zval, event: Zval) -> Result<(), Fatal> {
    IS_IN_LISTENER.set(true);
    let outcome = engine::aside(|| {
        engine::call_with(listener, event);
        if let Some(thrown) = exceptions::describe_pending().filter(|_| !engine::is_exiting()) {
            engine::log(&format!(
                "event=listener_failed cause={}",
                text::quoted(thrown)
            ));
        }
    });
    Session::current().inspect(|session| session.end_fiber(LISTENER_AS_OWNER));
    write_log();
    IS_IN_LISTENER.set(false);
    outcome
}

fn describe(event: &Event) -> Result<Zval> {
    let mut fields = ZendHashTable::new();
    fields.insert("type", event.kind.name())?;
    fields.insert("key", Binary::new(&*event.claim.name.key))?;
    fields.insert("store", event.claim.name.dsn.to_string())?;
    fields.insert("owner", Binary::new(Claimant::of(&event.claim.token).owner))?;
    fields.insert("fence", event.fence.map(u64::cast_signed))?;
    fields.insert("waited", event.waited.map(|it| it.as_secs_f64()))?;
    fields.insert("held", event.held.map(|it| it.as_secs_f64()))?;
    fields.insert("cause", event.cause.as_deref())?;
    let mut description = Zval::new();
    description.set_hashtable(fields);
    Ok(description)
}
