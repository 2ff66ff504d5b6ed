//! Chooses and configures a store from its DSN.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::rc::Rc;
use std::time::Duration;

use super::url::Url;
use super::{Store, redis};
use crate::text;

const LONGEST: usize = 16 * 1024;

/// What a DSN's own options override.
#[derive(Clone, Copy, PartialEq)]
pub struct Defaults<'a> {
    pub prefix: &'a str,
    pub timeout: Duration,
}

/// A store's settings. They display without secrets, and alike where they lead to the same locks.
pub trait Config: fmt::Display + Send + Sync {
    fn open(&self) -> Rc<dyn Store>;
    fn prefix(&self) -> &str;
    fn timeout(&self) -> Duration;
}

pub struct Dsn {
    config: Box<dyn Config>,
    shown: String,
    source: (String, String, Duration),
}

impl Dsn {
    /// No error repeats a value from the DSN: in a malformed one, any part may be the password.
    pub fn parse(source: &str, defaults: Defaults<'_>) -> Result<Self, String> {
        if source.len() > LONGEST {
            return Err(format!("it is longer than {LONGEST} bytes"));
        }
        let config = configure(text::unquote(source), defaults)?;
        Ok(Self {
            shown: config.to_string(),
            source: (source.into(), defaults.prefix.into(), defaults.timeout),
            config,
        })
    }

    pub fn is_parsed_from(&self, source: &str, defaults: Defaults<'_>) -> bool {
        let (own, prefix, timeout) = &self.source;
        own == source && prefix == defaults.prefix && *timeout == defaults.timeout
    }

    pub(super) fn has_source_of(&self, other: &Self) -> bool {
        self.source == other.source
    }

    pub(super) fn open(&self) -> Rc<dyn Store> {
        self.config.open()
    }

    pub fn timeout(&self) -> Duration {
        self.config.timeout()
    }
}

fn configure(source: &str, defaults: Defaults<'_>) -> Result<Box<dyn Config>, String> {
    Url::read(source, |url| -> Result<Box<dyn Config>, String> {
        if redis::SCHEMES.contains(&url.scheme.as_str()) {
            return Ok(Box::new(redis::Config::new(url, defaults)?));
        }
        Err(format!(
            "the scheme {} is not supported; use redis://host:port",
            text::quoted(&url.scheme)
        ))
    })
}

/// Reads a limit on how long a store may take to answer.
pub fn timeout(value: &str) -> Result<Duration, &'static str> {
    text::seconds(value)
        .filter(|seconds| (0.001..=3600.0).contains(seconds))
        .map(Duration::from_secs_f64)
        .ok_or("must be between 0.001 and 3600 seconds")
}

impl fmt::Display for Dsn {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.shown)
    }
}

impl PartialEq for Dsn {
    fn eq(&self, other: &Self) -> bool {
        self.shown == other.shown && self.config.prefix() == other.config.prefix()
    }
}

impl Eq for Dsn {}

impl Hash for Dsn {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.shown.hash(state);
    }
}
