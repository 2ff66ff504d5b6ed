//! The methods of `DistLock`: PHP's values in, the lock's rules applied, PHP's values out.

use std::time::Duration;

use ext_php_rs::types::Zval;
use ext_php_rs::zend::ExecuteData;

use super::arguments::{OptionalFloat, Text, checked, invalid, parse};
use super::callback::Callback;
use super::class::DistLock;
use super::events::{self, current_owner};
use super::exceptions::{error, or_throw};
use super::object::this;
use super::section::{self, Held};
use super::signature::{Exit, Outcome};
use super::{coroutine, interrupt};
use crate::lock::{self, LockError, Purpose, Session, Standing, Terms};

pub fn synchronized(frame: &mut ExecuteData, result: &mut Zval) -> Outcome {
    let mut section = Callback::unset();
    parse!(frame, c"f", section.call, section.cache);
    section.refuse_generator(1)?;
    let terms = this::<DistLock>(frame)?;
    let held = or_throw(&terms.names, take(&terms, terms.wait, Purpose::Section)?)?;
    section::run(frame, &terms, &held, &mut section, result)
}

pub fn try_synchronized(frame: &mut ExecuteData, result: &mut Zval) -> Outcome {
    let (mut section, mut busy) = (Callback::unset(), Callback::unset());
    parse!(
        frame,
        c"f|f!",
        section.call,
        section.cache,
        busy.call,
        busy.cache
    );
    section.refuse_generator(1)?;
    let terms = this::<DistLock>(frame)?;
    if let Some(held) = try_take(&terms, Duration::ZERO, Purpose::Section)? {
        return section::run(frame, &terms, &held, &mut section, result);
    }
    if busy.is_set() {
        let returned = Session::nest(current_owner(), || busy.call(Some(&mut frame.This)));
        *result = or_throw(&terms.names, returned)??.ok_or(Exit::Thrown)?;
    }
    Ok(())
}

pub fn acquire(frame: &mut ExecuteData, _: &mut Zval) -> Outcome {
    let mut wait = OptionalFloat::NULL;
    parse!(frame, c"|d!", wait.value, wait.is_null);
    let terms = this::<DistLock>(frame)?;
    let wait = wait
        .get()
        .map_or(Ok(terms.wait), |it| checked(1, it, lock::wait))?;
    or_throw(
        &terms.names,
        take(&terms, wait, Purpose::Manual(terms.mode))?,
    )
    .map(drop)
}

pub fn try_acquire(frame: &mut ExecuteData, result: &mut Zval) -> Outcome {
    let mut wait = 0f64;
    parse!(frame, c"|d", wait);
    let wait = checked(1, wait, lock::wait)?;
    let terms = this::<DistLock>(frame)?;
    result.set_bool(try_take(&terms, wait, Purpose::Manual(terms.mode))?.is_some());
    Ok(())
}

pub fn release(frame: &mut ExecuteData, _: &mut Zval) -> Outcome {
    parse!(frame, c"");
    let terms = this::<DistLock>(frame)?;
    or_throw(&terms.names, Session::release(&terms, current_owner()))
}

pub fn is_held(frame: &mut ExecuteData, result: &mut Zval) -> Outcome {
    parse!(frame, c"");
    result.set_bool(standing(&*this::<DistLock>(frame)?).is_ok());
    Ok(())
}

pub fn assert_held(frame: &mut ExecuteData, _: &mut Zval) -> Outcome {
    parse!(frame, c"");
    let terms = this::<DistLock>(frame)?;
    or_throw(&terms.names, standing(&terms)).map(drop)
}

pub fn hold_count(frame: &mut ExecuteData, result: &mut Zval) -> Outcome {
    parse!(frame, c"");
    let standing = standing(&*this::<DistLock>(frame)?);
    result.set_long(standing.map_or(0, |it| it.count.cast_signed()));
    Ok(())
}

pub fn remaining(frame: &mut ExecuteData, result: &mut Zval) -> Outcome {
    parse!(frame, c"");
    let least = |it: Standing| it.holds.iter().map(|hold| hold.remaining()).min();
    let remaining = standing(&*this::<DistLock>(frame)?).ok().and_then(least);
    result.set_double(remaining.unwrap_or_default().as_secs_f64());
    Ok(())
}

pub fn fence(frame: &mut ExecuteData, result: &mut Zval) -> Outcome {
    let mut key = Text::NULL;
    parse!(frame, c"|S!", key);
    let terms = this::<DistLock>(frame)?;
    let index = match (key.get(), &terms.names[..]) {
        (None, [_]) => 0,
        (None, _) => return Err(invalid(1, "must be given for a lock on several keys")),
        (Some(key), names) => (names.binary_search_by_key(&key, |name| &name.key))
            .map_err(|_| invalid(1, "must be a key of this lock"))?,
    };
    let standing = Session::standing(&terms.names[index..=index], terms.mode, current_owner());
    let fence = standing.and_then(|it| it.session.fence(&it.holds[0]));
    result.set_long(or_throw(&terms.names, fence)?.cast_signed());
    Ok(())
}

pub fn extend(frame: &mut ExecuteData, _: &mut Zval) -> Outcome {
    let mut ttl = 0f64;
    parse!(frame, c"d", ttl);
    let lease = checked(1, ttl, lock::lease)?;
    let terms = this::<DistLock>(frame)?;
    let extend = |it: Standing| {
        it.holds
            .iter()
            .try_for_each(|hold| it.session.extend(hold, lease))
    };
    or_throw(&terms.names, standing(&terms).and_then(extend))
}

pub fn uninterruptible(frame: &mut ExecuteData, result: &mut Zval) -> Outcome {
    let mut step = Callback::unset();
    parse!(frame, c"f", step.call, step.cache);
    step.refuse_generator(1)?;
    *result = match coroutine::is_running() {
        true => step.call(None)?.ok_or(Exit::Thrown)?,
        false => interrupt::uninterruptible(|| step.call(None))?,
    };
    Ok(())
}

pub fn checkpoint(frame: &mut ExecuteData, result: &mut Zval) -> Outcome {
    parse!(frame, c"");
    result.set_long(lock::checkpoint().cast_signed());
    Ok(())
}

pub fn reset(frame: &mut ExecuteData, _: &mut Zval) -> Outcome {
    let mut since = 0i64;
    parse!(frame, c"|l", since);
    let since = u64::try_from(since).map_err(|_| invalid(1, "must be a checkpoint, or 0"))?;
    if events::is_in_listener() {
        return Err(error(
            "DistLock::reset() cannot be called from an event listener",
        ));
    }
    // What is held belongs to the code outside.
    if coroutine::is_running() {
        return Ok(());
    }
    Session::current().inspect(|session| match since {
        0 => session.end_request(),
        _ => session.end_job(current_owner(), since),
    });
    interrupt::raise();
    Ok(())
}

fn take(terms: &Terms, wait: Duration, purpose: Purpose) -> Outcome<Result<Held, LockError>> {
    coroutine::refuse(&terms.names)?;
    let outcome = section::waiting(|signals| {
        Session::acquire(terms, wait, current_owner(), purpose, signals)
    })?;
    if let Ok((session, _)) = &outcome {
        interrupt::listen_to(session);
    }
    Ok(outcome)
}

fn try_take(terms: &Terms, wait: Duration, purpose: Purpose) -> Outcome<Option<Held>> {
    match take(terms, wait, purpose)? {
        Err(error) if error.is_busy() => Ok(None),
        outcome => or_throw(&terms.names, outcome).map(Some),
    }
}

fn standing(terms: &Terms) -> Result<Standing, LockError> {
    Session::standing(&terms.names, terms.mode, current_owner())
}
