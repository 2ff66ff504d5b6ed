use std::fmt;

pub type StoreResult<T> = Result<T, StoreError>;

/// What a failure says about the request, and so about sending it again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// No connection could be made; the request was not sent.
    Unreachable,
    /// The server turned the login down; the request was not sent.
    Denied,
    /// No usable answer came; the request may have run, or may yet.
    Broken,
    /// The server cannot serve for the moment.
    Unavailable,
    /// The server answered with an error that a second try would get too.
    Refused,
}

impl Fault {
    pub fn may_have_run(self) -> bool {
        !matches!(self, Self::Unreachable | Self::Denied)
    }
}

#[derive(Clone, Debug)]
pub struct StoreError {
    pub fault: Fault,
    message: String,
}

impl StoreError {
    pub fn new(fault: Fault, server: impl fmt::Display, cause: impl fmt::Display) -> Self {
        Self {
            fault,
            message: format!("{server}: {cause}"),
        }
    }
}

impl fmt::Display for StoreError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}
