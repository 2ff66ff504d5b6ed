//! Why a call on a lock fails, and the words for it.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::hold::Loss;
use super::terms::seconds;
use super::token::Claimant;
use crate::store::{Dsn, StoreError};
use crate::telemetry::metrics::{self, Reason};
use crate::text;

pub enum LockError {
    Timeout {
        key: Arc<[u8]>,
        waited: Duration,
        holder: Option<String>,
    },
    Lost(Loss),
    Store(StoreError),
    HeldByAnotherFiber,
    HeldUnderAnotherDsn,
    HeldInAnotherMode,
    HoldsEveryPermit,
    NotHeld,
    NotHeldByOwner,
    HeldBySection,
    NestedTooDeep(u64),
    LeaseTooLong {
        lease: Duration,
        max_ttl: Duration,
    },
    /// What the lock cannot do, and on which store.
    Unsupported(&'static str, String),
    /// A signal handler threw or exited during the wait.
    Abandoned,
}

impl LockError {
    /// Whether someone has the key, as opposed to something having gone wrong.
    pub fn is_busy(&self) -> bool {
        matches!(
            self,
            Self::Timeout { .. }
                | Self::HeldByAnotherFiber
                | Self::HeldUnderAnotherDsn
                | Self::HeldInAnotherMode
                | Self::HoldsEveryPermit
        )
    }

    /// Counts this as the failure of an acquire.
    pub(super) fn count(&self) {
        metrics::count_failure(match self {
            Self::Timeout { waited, .. } if waited.is_zero() => Reason::Busy,
            Self::Timeout { .. } => Reason::Timeout,
            Self::Store(_) => Reason::Store,
            _ if self.is_busy() => Reason::Deadlock,
            _ => Reason::Other,
        });
    }

    pub(super) fn unsupported(dsn: &Dsn, what: &'static str) -> Self {
        Self::Unsupported(what, dsn.to_string())
    }
}

impl From<StoreError> for LockError {
    fn from(error: StoreError) -> Self {
        Self::Store(error)
    }
}

/// Completes the sentence "Lock "key" …".
impl fmt::Display for LockError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Timeout { waited, holder, .. } => {
                write!(formatter, "was still busy after {} s", waited.as_secs_f64())?;
                match holder.as_deref().map(Claimant::of) {
                    Some(Claimant {
                        is_named,
                        pid: Some(pid),
                        host: Some(host),
                        ..
                    }) => {
                        let how = if is_named { "leased" } else { "held" };
                        write!(
                            formatter,
                            ": {how} by pid {pid} on {}",
                            text::printable(&host)
                        )
                    }
                    _ => Ok(()),
                }
            }
            Self::Lost(loss) => write!(formatter, "was lost: {loss}"),
            Self::Store(error) => write!(formatter, "could not use its store: {error}"),
            Self::HeldByAnotherFiber => formatter.write_str(
                "is held by another Fiber of this thread, which cannot run while this one waits",
            ),
            Self::HeldUnderAnotherDsn => formatter.write_str(
                "is held by this thread under a DSN that names the same server differently",
            ),
            Self::HeldInAnotherMode => formatter.write_str(
                "is held by this Fiber as another kind of lock, which it would wait for in vain",
            ),
            Self::HoldsEveryPermit => {
                formatter.write_str("has no permit that this thread does not already hold")
            }
            Self::NotHeldByOwner => formatter.write_str(
                "is not leased to this owner: it has expired, or been released or taken over",
            ),
            Self::Unsupported(what, store) => write!(formatter, "cannot {what} on {store}"),
            Self::NotHeld => formatter.write_str("is not held by this request and Fiber"),
            Self::HeldBySection => formatter.write_str(
                "is held by synchronized(), which releases it; release() only undoes acquire()",
            ),
            Self::NestedTooDeep(limit) => {
                write!(
                    formatter,
                    "cannot be taken: sections are nested {limit} deep"
                )
            }
            Self::LeaseTooLong { lease, max_ttl } => write!(
                formatter,
                "cannot have a lease of {} s: that is longer than the DSN's max_ttl of {} s",
                seconds(*lease),
                max_ttl.as_secs_f64()
            ),
            Self::Abandoned => formatter.write_str("is no longer waited for"),
        }
    }
}
