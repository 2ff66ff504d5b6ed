use std::fmt;
use std::time::Duration;

use super::hold::Loss;
use crate::store::StoreError;
use crate::text;

pub enum LockError {
    Timeout {
        waited: Duration,
        holder: Option<String>,
    },
    Lost(Loss),
    Store(StoreError),
    HeldByAnotherFiber,
    HeldUnderAnotherDsn,
    NotHeld,
    HeldBySection,
    NestedTooDeep(u64),
    LeaseTooLong {
        lease: Duration,
        max_ttl: Duration,
    },
    /// A signal handler threw or exited during the wait.
    Abandoned,
}

impl LockError {
    /// Whether someone has the key, as opposed to something having gone wrong.
    pub fn is_busy(&self) -> bool {
        matches!(
            self,
            Self::Timeout { .. } | Self::HeldByAnotherFiber | Self::HeldUnderAnotherDsn
        )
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
            Self::Timeout { waited, holder } => {
                write!(formatter, "was still busy after {} s", waited.as_secs_f64())?;
                let token = text::printable(holder.as_deref().unwrap_or_default().as_bytes());
                match token.splitn(3, ' ').collect::<Vec<_>>()[..] {
                    [_, pid, host] => write!(formatter, ": held by pid {pid} on {host}"),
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
                lease.as_secs_f64(),
                max_ttl.as_secs_f64()
            ),
            Self::Abandoned => formatter.write_str("is no longer waited for"),
        }
    }
}
