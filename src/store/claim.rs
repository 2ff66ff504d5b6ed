//! What is asked of a store.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::Dsn;

/// A key on a store. Two spellings of one DSN give equal names.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Name {
    pub key: Arc<[u8]>,
    pub dsn: Arc<Dsn>,
}

/// With whom a holder shares its key: only with those in the same kind of mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Exclusive,
    Shared,
    /// One of at most this many holders. The lowest number among them and the claim applies.
    Permit(u32),
}

impl Mode {
    /// As stores write it: a semaphore's permits, 0 for a reader, and none for an exclusive holder.
    pub(super) fn capacity(self) -> Option<u32> {
        match self {
            Self::Exclusive => None,
            Self::Shared => Some(0),
            Self::Permit(permits) => Some(permits),
        }
    }

    pub(super) fn of_capacity(capacity: Option<u32>) -> Self {
        match capacity {
            None => Self::Exclusive,
            Some(0) => Self::Shared,
            Some(permits) => Self::Permit(permits),
        }
    }

    pub fn is_like(self, other: Self) -> bool {
        std::mem::discriminant(&self) == std::mem::discriminant(&other)
    }

    /// Whether this mode could be added to holders in those modes.
    pub fn fits_beside(self, others: impl IntoIterator<Item = Self>) -> bool {
        let most = |mode: Self| match mode {
            Self::Shared => u32::MAX,
            _ => mode.capacity().unwrap_or(1),
        };
        let (mut count, mut limit) = (0, most(self));
        others.into_iter().all(|other| {
            (count, limit) = (count + 1, limit.min(most(other)));
            self.is_like(other) && count < limit
        })
    }
}

/// One bid for a key, from the first request to the release.
pub struct Claim {
    pub name: Name,
    /// Printable ASCII, at most 1,024 bytes, and never used for a second claim: so no request
    /// about one claim can affect another. Any process that knows it can release the claim.
    pub token: String,
    pub lease: Duration,
    pub mode: Mode,
    /// The grant outlives this process and its connections, for a lease of up to 100 years.
    pub is_detached: bool,
    in_doubt: AtomicBool,
    withdrawn: AtomicBool,
    #[cfg(feature = "etcd")]
    pub(super) etcd: super::etcd::Bids,
}

impl Claim {
    pub fn new(name: Name, token: String, lease: Duration) -> Self {
        Self {
            name,
            token,
            lease,
            mode: Mode::Exclusive,
            is_detached: false,
            in_doubt: AtomicBool::new(false),
            withdrawn: AtomicBool::new(false),
            #[cfg(feature = "etcd")]
            etcd: Default::default(),
        }
    }

    pub fn of_kind(mut self, mode: Mode, is_detached: bool) -> Self {
        (self.mode, self.is_detached) = (mode, is_detached);
        self
    }

    /// Notes that an unanswered `acquire` may still arrive, which `release` must then make void.
    pub fn doubt(&self) {
        self.in_doubt.store(true, Ordering::Relaxed);
    }

    /// Notes that the claim did not become a hold, so that nobody needs its release's answer.
    pub fn withdraw(&self) {
        self.withdrawn.store(true, Ordering::Relaxed);
    }

    pub fn is_withdrawn(&self) -> bool {
        self.withdrawn.load(Ordering::Relaxed)
    }

    pub fn is_in_doubt(&self) -> bool {
        self.in_doubt.load(Ordering::Relaxed)
    }
}
