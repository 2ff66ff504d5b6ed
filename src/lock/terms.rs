//! What a caller may ask for. Each check's error completes the sentence "The value …".

use std::sync::Arc;
use std::time::Duration;

use super::error::LockError;
use crate::store::{Dsn, Name};

const LONGEST_KEY: usize = 1024;
const SHORTEST_LEASE: f64 = 0.05;
const YEAR: f64 = 366.0 * 86_400.0;
/// Stands in for INF, so that deadlines need no special case.
const FOR_EVER: f64 = 100.0 * YEAR;

#[derive(Clone)]
pub struct Terms {
    pub name: Name,
    pub lease: Duration,
    pub wait: Duration,
    pub renew: bool,
    pub max_hold: Option<Duration>,
    /// Whether a section is stopped when its hold is lost.
    pub interrupt: bool,
}

impl Terms {
    pub fn first_lease(&self) -> Duration {
        self.max_hold
            .map_or(self.lease, |limit| limit.min(self.lease))
    }

    /// Refuses what the store cannot keep.
    pub fn check(&self) -> Result<(), LockError> {
        check_lease(&self.name.dsn, self.first_lease())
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
