//! Chooses and configures a store from its DSN.

use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher};
use std::rc::Rc;
use std::time::Duration;

use super::url::{Options, Url, refuse_stray_password};
use super::{Store, file, quorum, redis};
use crate::text;

const DEFAULT_MAX_TTL: Duration = Duration::from_secs(10);
pub const BUILT_IN: &[&str] = &[
    "redis",
    #[cfg(feature = "mysql")]
    "mysql",
    #[cfg(feature = "postgres")]
    "postgres",
    #[cfg(feature = "etcd")]
    "etcd",
    #[cfg(feature = "zookeeper")]
    "zookeeper",
    "file",
    "quorum",
];

const LONGEST: usize = 16 * 1024;
const MALFORMED: &str = "its form is not supported; write it as scheme://user:password@host";
/// Values of LOCK_DSN that would pass for host names.
const SYMFONY_STORES: [&str; 4] = ["flock", "semaphore", "in-memory", "null"];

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

    /// A sentence for each of these settings that is unsafe.
    fn risks(&self) -> Vec<String> {
        Vec::new()
    }

    /// Whether another server takes over from one that fails, which is worth waiting for.
    fn fails_over(&self) -> bool {
        false
    }

    /// Whether it knows the modes other than `Mode::Exclusive`.
    fn has_shares(&self) -> bool {
        false
    }

    /// Whether a grant can outlive its connection: see `Claim::is_detached`.
    fn keeps_detached(&self) -> bool {
        true
    }

    fn is_quorum(&self) -> bool {
        false
    }

    /// Makes this a member of a quorum, none of whose leases is longer than `max_ttl`.
    fn join_quorum(&mut self, _max_ttl: Duration) -> Result<(), String> {
        Ok(())
    }

    /// The DSN's `max_ttl`, where the store's safety depends on one.
    fn longest_lease(&self) -> Option<Duration> {
        None
    }
}

pub struct Dsn {
    config: Box<dyn Config>,
    shown: String,
    fingerprint: u64,
    source: (String, String, Duration),
}

impl Dsn {
    /// No error repeats a value from the DSN: in a malformed one, any part may be the password.
    pub fn parse(source: &str, defaults: Defaults<'_>) -> Result<Self, String> {
        if source.len() > LONGEST {
            return Err(format!("it is longer than {LONGEST} bytes"));
        }
        let config = configure(text::unquote(source), defaults)?;
        let shown = config.to_string();
        refuse_stray_password(&shown)?;
        Ok(Self {
            shown,
            fingerprint: foldhash::quality::FixedState::default().hash_one((
                source,
                defaults.prefix,
                defaults.timeout,
            )),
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

    pub fn config(&self) -> &dyn Config {
        &*self.config
    }

    /// The same in every process that has the same settings.
    pub fn fingerprint(&self) -> u64 {
        self.fingerprint
    }
}

pub(super) fn configure(source: &str, defaults: Defaults<'_>) -> Result<Box<dyn Config>, String> {
    if SYMFONY_STORES.contains(&source) {
        return Err(unsupported(source));
    }
    // What php.ini leaves of a DSN without quotes. As a host, the 0 of `a&b` would be this machine.
    if source.parse::<i64>().is_ok() || source == "quorum" {
        return Err("it names no store; in php.ini, put it in quotes".into());
    }
    if let Some((word, members)) = source.split_once('(')
        && word.trim_end().eq_ignore_ascii_case("quorum")
    {
        return quorum::configure(members, defaults);
    }
    #[cfg(any(feature = "mysql", feature = "postgres"))]
    if super::sql::is_pdo(source) {
        return super::sql::configure_pdo(source, defaults);
    }
    Url::read(source, |url| configure_url(url, source, defaults))
}

fn configure_url(
    url: Url<'_>,
    source: &str,
    defaults: Defaults<'_>,
) -> Result<Box<dyn Config>, String> {
    match url.scheme.as_str() {
        // A bare host has no login. After a stray quote, any DSN would pass for one that has.
        "" if url.user.is_some() || url.password.is_some() => Err(MALFORMED.into()),
        #[cfg(any(feature = "mysql", feature = "postgres"))]
        scheme if super::sql::is_scheme(scheme) => super::sql::configure(url, defaults),
        #[cfg(feature = "etcd")]
        "etcd" | "etcds" => super::etcd::configure(url, defaults),
        "file" => file::configure(url, defaults),
        scheme if redis::is_scheme(scheme) => redis::configure(url, defaults),
        #[cfg(feature = "zookeeper")]
        scheme if super::zookeeper::is_scheme(scheme) => super::zookeeper::configure(url, defaults),
        scheme if source[scheme.len()..].starts_with("://") => Err(unsupported(scheme)),
        // Without the slashes, the word may be a user or a password.
        _ => Err(MALFORMED.into()),
    }
}

fn unsupported(name: &str) -> String {
    let (name, stores) = (text::quoted(name), BUILT_IN.join(", "));
    format!("{name} is not supported; this build's stores are {stores}")
}

pub(super) fn max_ttl_option(options: &mut Options) -> Result<Duration, String> {
    let read = |value: &str| match text::seconds(value)? {
        seconds @ 0.05..=86_400.0 => Ok(Duration::from_secs_f64(seconds)),
        _ => Err("must be between 0.05 seconds and a day"),
    };
    Ok(options
        .parse(&["max_ttl"], read)?
        .unwrap_or(DEFAULT_MAX_TTL))
}

pub(super) fn prefix_option(
    options: &mut Options,
    defaults: Defaults<'_>,
) -> Result<String, String> {
    Ok(options
        .take(&["prefix"])?
        .unwrap_or_else(|| defaults.prefix.into()))
}

/// Other clients write 0 for "no limit of my own".
pub(super) fn timeout_option(
    options: &mut Options,
    defaults: Defaults<'_>,
) -> Result<Duration, String> {
    let read = |value: &str| match text::seconds(value) {
        Ok(0.0) => Ok(defaults.timeout),
        _ => timeout(value),
    };
    Ok(options
        .parse(&["timeout"], read)?
        .unwrap_or(defaults.timeout))
}

/// Reads a limit on how long a store may take to answer.
pub fn timeout(value: &str) -> Result<Duration, &'static str> {
    match text::seconds(value)? {
        seconds @ 0.001..=3600.0 => Ok(Duration::from_secs_f64(seconds)),
        _ => Err("must be between 0.001 and 3600 seconds"),
    }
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

#[cfg(test)]
mod fuzz;
