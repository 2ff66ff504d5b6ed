//! What a caller may ask for. Each check's error completes the sentence "The value …".

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use smallvec::SmallVec;

use super::error::LockError;
use crate::store::{Dsn, Mode, Name};

const LONGEST_KEY: usize = 1024;
const MOST_KEYS: usize = 1024;
const LONGEST_OWNER: usize = 255;
const SHORTEST_LEASE: f64 = 0.05;
const YEAR: f64 = 366.0 * 86_400.0;
/// Stands in for INF, so that deadlines need no special case.
const FOR_EVER: f64 = 100.0 * YEAR;

#[derive(Clone)]
pub struct Terms {
    /// Never empty; in the order of their keys, and on one store.
    pub names: SmallVec<Name, 1>,
    pub mode: Mode,
    pub lease: Duration,
    pub wait: Duration,
    pub renew: bool,
    pub max_hold: Option<Duration>,
    /// Whether a section is stopped when its hold is lost.
    pub interrupt: bool,
    /// Whether a release waits for its answer.
    pub confirm: bool,
}

impl Terms {
    pub fn first_lease(&self) -> Duration {
        self.max_hold
            .map_or(self.lease, |limit| limit.min(self.lease))
    }

    /// Refuses what the store cannot keep.
    pub fn check(&self) -> Result<(), LockError> {
        check_mode(&self.names[0].dsn, self.mode)?;
        check_lease(&self.names[0].dsn, self.first_lease())
    }
}

pub(super) fn check_mode(dsn: &Dsn, mode: Mode) -> Result<(), LockError> {
    match mode {
        _ if dsn.config().has_shares() => Ok(()),
        Mode::Exclusive => Ok(()),
        Mode::Shared => Err(LockError::unsupported(dsn, "be shared")),
        Mode::Permit(_) => Err(LockError::unsupported(dsn, "be a semaphore")),
    }
}

pub(super) fn check_lease(dsn: &Dsn, lease: Duration) -> Result<(), LockError> {
    match dsn.config().longest_lease() {
        Some(max_ttl) if lease > max_ttl => Err(LockError::LeaseTooLong { lease, max_ttl }),
        _ => Ok(()),
    }
}

pub fn key(bytes: &[u8]) -> Result<Arc<[u8]>, &'static str> {
    match bytes.len() {
        1..=LONGEST_KEY => Ok(bytes.into()),
        _ => Err("must be 1 to 1024 bytes long"),
    }
}

/// Sorted, with each key once. An item that is not a string is None.
pub fn keys<'a>(
    list: impl Iterator<Item = Option<&'a [u8]>>,
) -> Result<Vec<Arc<[u8]>>, &'static str> {
    let mut keys = BTreeSet::new();
    for item in list {
        let bytes = item.ok_or("must list only strings")?;
        keys.insert(key(bytes).map_err(|_| "must list only keys of 1 to 1024 bytes")?);
        if keys.len() > MOST_KEYS {
            break;
        }
    }
    match keys.len() {
        1..=MOST_KEYS => Ok(keys.into_iter().collect()),
        _ => Err("must list 1 to 1024 keys"),
    }
}

pub fn permits(count: i64) -> Result<Mode, &'static str> {
    let permits = i32::try_from(count).ok().filter(|permits| *permits > 0);
    let permits = permits.ok_or("must be between 1 and 2147483647")?;
    Ok(Mode::Permit(permits.cast_unsigned()))
}

/// A new name where none is given.
pub fn owner(name: Option<&[u8]>) -> Result<Box<[u8]>, &'static str> {
    match name {
        None => Ok(uuid::Uuid::new_v4().simple().to_string().as_bytes().into()),
        Some(name) if (1..=LONGEST_OWNER).contains(&name.len()) => Ok(name.into()),
        Some(_) => Err("must be 1 to 255 bytes long"),
    }
}

/// The length of a named owner's hold.
pub fn ttl(seconds: f64) -> Result<Duration, &'static str> {
    match seconds {
        f64::INFINITY => Ok(Duration::from_secs_f64(FOR_EVER)),
        _ => lease(seconds).map_err(|_| "must be between 0.05 seconds and a year, or INF"),
    }
}

/// Seconds, or INF for the time left of a hold without an expiry.
pub fn seconds(duration: Duration) -> f64 {
    match duration.as_secs_f64() {
        seconds if seconds > 2.0 * YEAR => f64::INFINITY,
        seconds => seconds,
    }
}

pub fn lease(seconds: f64) -> Result<Duration, &'static str> {
    duration(seconds, SHORTEST_LEASE, YEAR).ok_or("must be between 0.05 seconds and a year")
}

pub fn wait(seconds: f64) -> Result<Duration, &'static str> {
    duration(seconds, 0.0, f64::INFINITY).ok_or("must be 0 or more seconds, or INF")
}

pub fn max_hold(seconds: f64) -> Result<Duration, &'static str> {
    duration(seconds, SHORTEST_LEASE, f64::INFINITY).ok_or("must be 0.05 or more seconds")
}

fn duration(seconds: f64, least: f64, most: f64) -> Option<Duration> {
    let is_allowed = (least..=most).contains(&seconds);
    is_allowed.then(|| Duration::from_secs_f64(seconds.min(FOR_EVER)))
}
