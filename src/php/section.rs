//! Waits for a lock and runs a section under it, with PHP's signal handlers and interruption.

use ext_php_rs::types::Zval;
use ext_php_rs::zend::ExecuteData;

use super::callback::Callback;
use super::engine::{self, Fatal};
use super::events::{self, current_owner};
use super::exceptions::throw_for;
use super::interrupt;
use super::signature::{Exit, Outcome};
use crate::lock::{Holds, Pause, Session, Terms};

pub type Held = (&'static Session, Holds);

/// Gives `wait` what it must call between its slices.
// Not inlined, so that its frame is off the stack while nested sections run.
#[inline(never)]
pub fn waiting<T>(wait: impl FnOnce(&mut dyn FnMut() -> Pause) -> T) -> Result<T, Fatal> {
    let mut fatal = None;
    let outcome = wait(&mut || {
        pause().unwrap_or_else(|error| {
            fatal = Some(error);
            Pause::Stop
        })
    });
    fatal.map_or(Ok(outcome), Err)
}

fn pause() -> Result<Pause, Fatal> {
    let listener_ran = events::deliver()?;
    Ok(match interrupt::pause()? {
        _ if engine::has_exception() => Pause::Stop,
        Pause::NothingRan if listener_ran => Pause::HandlersRan,
        pause => pause,
    })
}

pub fn run(
    frame: &mut ExecuteData,
    terms: &Terms,
    (session, holds): &Held,
    section: &mut Callback,
    result: &mut Zval,
) -> Outcome {
    if terms.interrupt {
        interrupt::enter_section(frame, session, holds);
    }
    let returned = events::deliver().and_then(|_| section.call(Some(&mut frame.This)));
    if terms.interrupt {
        interrupt::leave_section(frame);
    }
    let left = session.leave_section(terms, current_owner(), holds);
    match (returned?, left) {
        (None, Err(_)) if interrupt::is_passing_through() => Err(Exit::Thrown),
        (value, Err(loss)) => Err(throw_for(&terms.names, &loss, value)),
        (value, Ok(())) => value.map(|value| *result = value).ok_or(Exit::Thrown),
    }
}
