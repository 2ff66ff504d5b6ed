//! The methods of `DistLock`: PHP's values in, the lock's rules applied, PHP's values out.

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use ext_php_rs::exception::throw;
use ext_php_rs::types::Zval;
use ext_php_rs::zend::{ExecuteData, ce};

use super::arguments::{OptionalFloat, Text, checked, invalid, parse};
use super::callback::Callback;
use super::class::DistLock;
use super::engine::{self, Fatal, current_fiber};
use super::exceptions::{throw_for, value_error};
use super::signature::{Exit, Outcome};
use super::{ini, interrupt};
use crate::lock::{self, Hold, LockError, Pause, Purpose, Session, Terms};
use crate::store::{self, Name};

type Held = (&'static Session, Arc<Hold>);

pub fn construct(frame: &mut ExecuteData) -> Outcome<Terms> {
    let (mut key, mut dsn, mut renew, mut interrupt) = (Text::NULL, Text::NULL, true, true);
    let [mut ttl, mut wait, mut max_hold] = [OptionalFloat::NULL; 3];
    parse!(
        frame,
        c"S|d!d!S!bd!b",
        key,
        ttl.value,
        ttl.is_null,
        wait.value,
        wait.is_null,
        dsn,
        renew,
        max_hold.value,
        max_hold.is_null,
        interrupt
    );
    let or_setting =
        |position, argument: Option<f64>, check, setting: fn() -> Result<_, String>| match argument
        {
            Some(seconds) => checked(position, seconds, check),
            None => setting().map_err(|message| value_error(&message)),
        };
    let key = lock::key(key.get().unwrap_or_default()).map_err(|rule| invalid(1, rule))?;
    let terms = Terms {
        lease: or_setting(2, ttl.get(), lock::lease, ini::lease)?,
        wait: or_setting(3, wait.get(), lock::wait, ini::wait)?,
        renew,
        interrupt,
        max_hold: max_hold
            .get()
            .map(|it| checked(6, it, lock::max_hold))
            .transpose()?,
        name: Name {
            key,
            dsn: ini::dsn(dsn.get()).map_err(|message| value_error(&message))?,
        },
    };
    or_throw(&terms, terms.check())?;
    Ok(terms)
}

pub fn synchronized(frame: &mut ExecuteData, result: &mut Zval) -> Outcome {
    let mut section = Callback::unset();
    parse!(frame, c"f", section.call, section.cache);
    section.refuse_generator(1)?;
    let terms = terms(frame)?;
    let held = or_throw(&terms, take(&terms, terms.wait, Purpose::Section)?)?;
    run_section(frame, &terms, &held, &mut section, result)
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
    let terms = terms(frame)?;
    if let Some(held) = try_take(&terms, Duration::ZERO, Purpose::Section)? {
        return run_section(frame, &terms, &held, &mut section, result);
    }
    if busy.is_set() {
        *result = busy.call(Some(&mut frame.This))?.ok_or(Exit::Thrown)?;
    }
    Ok(())
}

pub fn acquire(frame: &mut ExecuteData, _: &mut Zval) -> Outcome {
    let mut wait = OptionalFloat::NULL;
    parse!(frame, c"|d!", wait.value, wait.is_null);
    let terms = terms(frame)?;
    let wait = wait
        .get()
        .map_or(Ok(terms.wait), |it| checked(1, it, lock::wait))?;
    or_throw(&terms, take(&terms, wait, Purpose::Manual)?).map(drop)
}

pub fn try_acquire(frame: &mut ExecuteData, result: &mut Zval) -> Outcome {
    let mut wait = 0f64;
    parse!(frame, c"|d", wait);
    let wait = checked(1, wait, lock::wait)?;
    result.set_bool(try_take(&*terms(frame)?, wait, Purpose::Manual)?.is_some());
    Ok(())
}

pub fn release(frame: &mut ExecuteData, _: &mut Zval) -> Outcome {
    parse!(frame, c"");
    let terms = terms(frame)?;
    let session = or_throw(&terms, Session::current().ok_or(LockError::NotHeld))?;
    or_throw(
        &terms,
        session.release(current_fiber(), &terms.name, Purpose::Manual),
    )
}

pub fn is_held(frame: &mut ExecuteData, result: &mut Zval) -> Outcome {
    parse!(frame, c"");
    result.set_bool(standing(&*terms(frame)?).is_ok());
    Ok(())
}

pub fn assert_held(frame: &mut ExecuteData, _: &mut Zval) -> Outcome {
    parse!(frame, c"");
    let terms = terms(frame)?;
    or_throw(&terms, standing(&terms)).map(drop)
}

pub fn hold_count(frame: &mut ExecuteData, result: &mut Zval) -> Outcome {
    parse!(frame, c"");
    result.set_long(standing(&*terms(frame)?).map_or(0, |it| it.depth.cast_signed()));
    Ok(())
}

pub fn remaining(frame: &mut ExecuteData, result: &mut Zval) -> Outcome {
    parse!(frame, c"");
    result.set_double(
        standing(&*terms(frame)?).map_or(0.0, |it| it.session.remaining(&it.hold).as_secs_f64()),
    );
    Ok(())
}

pub fn fence(frame: &mut ExecuteData, result: &mut Zval) -> Outcome {
    let mut key = Text::NULL;
    parse!(frame, c"|S!", key);
    let terms = terms(frame)?;
    if key.get().is_some_and(|key| *key != *terms.name.key) {
        return Err(invalid(1, "must be this lock's key"));
    }
    let fence = standing(&terms).and_then(|it| it.session.fence(&it.hold));
    result.set_long(or_throw(&terms, fence)?.cast_signed());
    Ok(())
}

pub fn extend(frame: &mut ExecuteData, _: &mut Zval) -> Outcome {
    let mut ttl = 0f64;
    parse!(frame, c"d", ttl);
    let lease = checked(1, ttl, lock::lease)?;
    let terms = terms(frame)?;
    or_throw(
        &terms,
        standing(&terms).and_then(|it| it.session.extend(&it.hold, lease)),
    )
}

pub fn uninterruptible(frame: &mut ExecuteData, result: &mut Zval) -> Outcome {
    let mut step = Callback::unset();
    parse!(frame, c"f", step.call, step.cache);
    step.refuse_generator(1)?;
    *result = interrupt::uninterruptible(|| step.call(None))?;
    Ok(())
}

pub fn reset(frame: &mut ExecuteData, _: &mut Zval) -> Outcome {
    parse!(frame, c"");
    Session::current().inspect(|session| session.end_request());
    interrupt::raise();
    Ok(())
}

fn terms(frame: &mut ExecuteData) -> Outcome<Rc<Terms>> {
    frame
        .get_object::<DistLock>()
        .map(|lock| Rc::clone(&lock.0))
        .ok_or_else(|| {
            let _ = throw(ce::error(), "This DistLock's constructor has not run");
            Exit::Thrown
        })
}

fn or_throw<T>(terms: &Terms, outcome: Result<T, LockError>) -> Outcome<T> {
    outcome.map_err(|error| fail(terms, &error, None))
}

fn fail(terms: &Terms, error: &LockError, section_result: Option<Zval>) -> Exit {
    if let LockError::Lost(_) = error {
        // The watchdog may not know yet.
        interrupt::raise();
    }
    throw_for(&terms.name.key, error, section_result)
}

// Not inlined, so that its frame is off the stack while nested sections run.
#[inline(never)]
fn take(terms: &Terms, wait: Duration, purpose: Purpose) -> Result<Result<Held, LockError>, Fatal> {
    let mut fatal = None;
    let outcome = Session::acquire(terms, wait, current_fiber(), purpose, || {
        interrupt::pause().unwrap_or_else(|error| {
            fatal = Some(error);
            Pause::Stop
        })
    });
    store::take_notices()
        .iter()
        .for_each(|notice| engine::log(notice));
    fatal.map_or(Ok(outcome), Err)
}

fn try_take(terms: &Terms, wait: Duration, purpose: Purpose) -> Outcome<Option<Held>> {
    match take(terms, wait, purpose)? {
        Err(error) if error.is_busy() => Ok(None),
        outcome => or_throw(terms, outcome).map(Some),
    }
}

fn run_section(
    frame: &mut ExecuteData,
    terms: &Terms,
    (session, hold): &Held,
    section: &mut Callback,
    result: &mut Zval,
) -> Outcome {
    if terms.interrupt {
        interrupt::enter_section(frame, session, hold);
    }
    let returned = section.call(Some(&mut frame.This));
    if terms.interrupt {
        interrupt::leave_section(frame);
    }
    let left = session.leave_section(current_fiber(), hold);
    match (returned?, left) {
        (None, Err(_)) if interrupt::is_passing_through() => Err(Exit::Thrown),
        (value, Err(loss)) => Err(fail(terms, &loss, value)),
        (value, Ok(())) => value.map(|value| *result = value).ok_or(Exit::Thrown),
    }
}

/// The caller's hold, while it is good.
struct Standing {
    session: &'static Session,
    hold: Arc<Hold>,
    depth: u64,
}

fn standing(terms: &Terms) -> Result<Standing, LockError> {
    let session = Session::current().ok_or(LockError::NotHeld)?;
    let (hold, depth) = session
        .hold(current_fiber(), &terms.name)
        .ok_or(LockError::NotHeld)?;
    hold.valid_until().map_err(LockError::Lost)?;
    Ok(Standing {
        session,
        hold,
        depth,
    })
}
