//! Why a request to a store fails, and whether it may have run.

use std::fmt;
use std::time::Duration;

pub type StoreResult<T> = Result<T, StoreError>;

/// What a failure says about the request. The later in this list, the likelier a retry helps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    /// The server turned the login down; the request was not sent.
    Denied,
    /// The server answered with an error that a second try would get too.
    Refused,
    /// No connection could be made; the request was not sent.
    Unreachable,
    /// No usable answer came; the request may have run, or may yet.
    Broken,
    /// The server cannot serve anyone for the moment.
    Unavailable,
    /// The server is up, but the key is moving or its replicas lag.
    Unsettled,
    /// The server is up, but has no connection to spare; the request was not sent.
    Full,
}

impl Fault {
    pub fn may_have_run(self) -> bool {
        !matches!(self, Self::Unreachable | Self::Denied | Self::Full)
    }
}

#[derive(Clone, Debug)]
pub struct StoreError {
    pub fault: Fault,
    /// How long the request was tried.
    pub lasted: Duration,
    message: String,
}

impl StoreError {
    pub fn new(fault: Fault, server: impl fmt::Display, cause: impl fmt::Display) -> Self {
        Self {
            fault,
            lasted: Duration::ZERO,
            message: format!("{server}: {cause}"),
        }
    }

    /// The most hopeful fault decides, since one server more may be all that is missing.
    pub fn of_several(subject: impl fmt::Display, failures: &[Self]) -> Self {
        let fault = failures.iter().map(|failure| failure.fault).max();
        let causes: Vec<_> = failures
            .iter()
            .map(|failure| failure.message.as_str())
            .collect();
        Self::new(fault.unwrap_or(Fault::Broken), subject, causes.join("; "))
    }

    /// Adds what the server cannot know to a refusal.
    pub fn explained(mut self, explanation: &str) -> Self {
        if self.fault == Fault::Refused {
            self.message = format!("{} ({explanation})", self.message);
        }
        self
    }
}

impl fmt::Display for StoreError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}
