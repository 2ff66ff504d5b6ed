//! The methods of `DistLock\Lease`.

use std::cell::RefCell;
use std::slice;
use std::sync::Arc;

use ext_php_rs::types::Zval;
use ext_php_rs::zend::ExecuteData;

use super::arguments::{Text, checked, invalid, parse};
use super::callback::Callback;
use super::events::current_owner;
use super::exceptions::{or_throw, value_error};
use super::object::this;
use super::signature::Outcome;
use super::{class, construct, coroutine, ini, section};
use crate::lock::{self, Hold, Lease, LockError, Session};
use crate::store::{Mode, Name};

pub struct LeaseState {
    lease: Lease,
    /// While this object's `synchronized()` runs.
    taken_over: RefCell<Option<(&'static Session, Arc<Hold>)>>,
}

impl LeaseState {
    fn or_throw<T>(&self, outcome: Result<T, LockError>) -> Outcome<T> {
        or_throw(slice::from_ref(&self.lease.name), outcome)
    }

    fn answer(&self, outcome: Result<bool, LockError>, result: &mut Zval) -> Outcome {
        result.set_bool(self.or_throw(outcome)?);
        Ok(())
    }

    /// None in a child that was forked inside the section.
    fn section(&self) -> Option<(&'static Session, Arc<Hold>)> {
        self.taken_over
            .borrow()
            .clone()
            .filter(|it| !it.0.is_inherited())
    }
}

pub fn construct(frame: &mut ExecuteData) -> Outcome<LeaseState> {
    let ([mut key, mut owner, mut dsn], mut ttl) = ([Text::NULL; 3], 0f64);
    parse!(frame, c"Sd|S!S!", key, ttl, owner, dsn);
    let key = construct::one_key(&key)?;
    let ttl = checked(2, ttl, lock::ttl)?;
    let owner = lock::owner(owner.get()).map_err(|rule| invalid(3, rule))?;
    let dsn = construct::dsn(4, &dsn)?;
    let name = Name { key, dsn };
    Ok(LeaseState {
        lease: or_throw(slice::from_ref(&name), Lease::new(name.clone(), ttl, owner))?,
        taken_over: RefCell::default(),
    })
}

pub fn owner(frame: &mut ExecuteData, result: &mut Zval) -> Outcome {
    parse!(frame, c"");
    result.set_binary(this::<class::Lease>(frame)?.lease.owner.to_vec());
    Ok(())
}

pub fn try_acquire(frame: &mut ExecuteData, result: &mut Zval) -> Outcome {
    acquire(Mode::Exclusive, frame, result)
}

pub fn try_acquire_shared(frame: &mut ExecuteData, result: &mut Zval) -> Outcome {
    acquire(Mode::Shared, frame, result)
}

pub fn promote(frame: &mut ExecuteData, result: &mut Zval) -> Outcome {
    change_mode(Mode::Exclusive, frame, result)
}

pub fn demote(frame: &mut ExecuteData, result: &mut Zval) -> Outcome {
    change_mode(Mode::Shared, frame, result)
}

pub fn extend(frame: &mut ExecuteData, result: &mut Zval) -> Outcome {
    let mut ttl = 0f64;
    parse!(frame, c"d", ttl);
    let state = this::<class::Lease>(frame)?;
    let outcome = match state.section() {
        Some((session, hold)) => session
            .extend(&hold, checked(1, ttl, lock::lease)?)
            .map(|()| true),
        None => state.lease.change(Some(checked(1, ttl, lock::ttl)?), None),
    };
    state.answer(outcome, result)
}

pub fn release(frame: &mut ExecuteData, result: &mut Zval) -> Outcome {
    parse!(frame, c"");
    let state = this::<class::Lease>(frame)?;
    state.answer(state.lease.release(), result)
}

pub fn is_held(frame: &mut ExecuteData, result: &mut Zval) -> Outcome {
    parse!(frame, c"");
    let state = this::<class::Lease>(frame)?;
    let outcome = match state.section() {
        Some((_, hold)) => Ok(hold.valid_until().is_ok()),
        None => state.lease.find().map(|holder| holder.is_some()),
    };
    state.answer(outcome, result)
}

pub fn fence(frame: &mut ExecuteData, result: &mut Zval) -> Outcome {
    parse!(frame, c"");
    let state = this::<class::Lease>(frame)?;
    let fence = match state.section() {
        Some((session, hold)) => session.fence(&hold),
        None => state.lease.fence(),
    };
    result.set_long(state.or_throw(fence)?.cast_signed());
    Ok(())
}

pub fn synchronized(frame: &mut ExecuteData, result: &mut Zval) -> Outcome {
    let mut section = Callback::unset();
    parse!(frame, c"f", section.call, section.cache);
    section.refuse_generator(1)?;
    let state = this::<class::Lease>(frame)?;
    let lease = ini::lease().map_err(|message| value_error(&message))?;
    let terms = state.lease.renewed_terms(lease);
    coroutine::refuse(&terms.names)?;
    let held = state.or_throw(state.lease.take_over(&terms, current_owner()))?;
    let outer = state
        .taken_over
        .replace(Some((held.0, Arc::clone(&held.1[0]))));
    let outcome = section::run(frame, &terms, &held, &mut section, result);
    state.taken_over.replace(outer);
    outcome
}

fn acquire(mode: Mode, frame: &mut ExecuteData, result: &mut Zval) -> Outcome {
    let mut wait = 0f64;
    parse!(frame, c"|d", wait);
    let wait = checked(1, wait, lock::wait)?;
    let state = this::<class::Lease>(frame)?;
    if !wait.is_zero() {
        coroutine::refuse(slice::from_ref(&state.lease.name))?;
    }
    let outcome = match section::waiting(|signals| state.lease.acquire(mode, wait, signals))? {
        Err(error) if error.is_busy() => Ok(false),
        outcome => outcome.map(|()| true),
    };
    state.answer(outcome, result)
}

fn change_mode(mode: Mode, frame: &mut ExecuteData, result: &mut Zval) -> Outcome {
    parse!(frame, c"");
    let state = this::<class::Lease>(frame)?;
    state.answer(state.lease.change(None, Some(mode)), result)
}
