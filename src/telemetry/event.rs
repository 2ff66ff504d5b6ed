//! Something that happened to a claim, and its line in the log.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crate::store::Claim;
use crate::text;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Waiting,
    Acquired,
    Released,
    TimedOut,
    Lost,
    StoreError,
    ReleaseFailed,
    /// From `acquire()`, and renewed for so long that its release may have been forgotten.
    HeldLong,
}

pub struct Event {
    pub kind: Kind,
    pub claim: Arc<Claim>,
    pub fence: Option<u64>,
    pub waited: Option<Duration>,
    pub held: Option<Duration>,
    pub cause: Option<String>,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Waiting => "waiting",
            Self::Acquired => "acquired",
            Self::Released => "released",
            Self::TimedOut => "timed_out",
            Self::Lost => "lost",
            Self::StoreError => "store_error",
            Self::ReleaseFailed => "release_failed",
            Self::HeldLong => "held_long",
        }
    }

    pub fn is_logged(self) -> bool {
        matches!(self, Self::Lost | Self::ReleaseFailed | Self::HeldLong)
    }
}

impl Event {
    pub fn new(kind: Kind, claim: &Arc<Claim>) -> Self {
        Self {
            kind,
            claim: Arc::clone(claim),
            fence: None,
            waited: None,
            held: None,
            cause: None,
        }
    }

    pub fn after(self, waited: Duration) -> Self {
        let waited = Some(waited);
        Self { waited, ..self }
    }

    pub fn because(self, cause: impl fmt::Display) -> Self {
        let cause = Some(cause.to_string());
        Self { cause, ..self }
    }

    /// One line of logfmt, whatever bytes the key has.
    pub fn line(&self, owner: &[u8]) -> String {
        let fields = [
            Some(format!("event={}", self.kind.name())),
            Some(format!("key={}", text::quoted(&self.claim.name.key))),
            Some(format!(
                "store={}",
                text::quoted(self.claim.name.dsn.to_string())
            )),
            Some(format!("owner={}", text::quoted(owner))),
            self.fence.map(|fence| format!("fence={fence}")),
            self.held
                .map(|held| format!("held={:.3}", held.as_secs_f64())),
            self.cause
                .as_ref()
                .map(|it| format!("cause={}", text::quoted(it))),
        ];
        Vec::from_iter(fields.into_iter().flatten()).join(" ")
    }
}
