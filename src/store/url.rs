//! Splits a DSN into its parts. DSNs are looser than URLs: they list hosts, and passwords come raw.

mod options;

use percent_encoding::percent_decode_str;
use url::Host;

use super::net::Address;

pub use options::{Options, boolean, number};

pub struct Url<'a> {
    /// In lower case; empty where the DSN starts with a host or a path.
    pub scheme: String,
    pub user: Option<String>,
    pub password: Option<Vec<u8>>,
    hosts: &'a str,
    pub path: String,
    pub options: Options,
}

impl<'a> Url<'a> {
    /// Gives `interpret` the standard reading of `source`. If that is refused, and an `@` stands
    /// behind a `/`, `?` or `#`, these are taken as part of the password.
    pub fn read<T>(
        source: &'a str,
        interpret: impl Fn(Self) -> Result<T, String>,
    ) -> Result<T, String> {
        if source.contains(char::is_control) {
            return Err("it contains a line break or another control character".into());
        }
        if source
            .split(',')
            .skip(1)
            .any(|part| part.trim_start().starts_with("tcp://"))
        {
            return Err("it lists several hosts to shard over, which a lock cannot do".into());
        }
        let (scheme, rest) = split_scheme(source);
        let reading = |at: Option<usize>| {
            let (login, location) = at.map_or(("", rest), |at| (&rest[..at], &rest[at + 1..]));
            interpret(Self::new(scheme, login, location)?)
        };
        let authority = rest.split(['/', '?', '#']).next().unwrap_or(rest);
        let (standard, last) = (authority.rfind('@'), rest.rfind('@'));
        if rest.starts_with("seed[]=") {
            return reading(None);
        }
        let Some(at) = last.filter(|_| last != standard) else {
            return reading(standard);
        };
        let before_query = rest.split('?').next().unwrap_or(rest);
        let in_path = before_query.rfind('@').filter(|at| Some(*at) != standard);
        let is_file_name = in_path.is_some_and(|at| is_plainly_a_path(&rest[..at]));
        match (reading(standard), rest[..at].split_once('?')) {
            // A path is shown in errors and logs.
            (Ok(_), _) if in_path.is_some() && !is_file_name => {
                Err("it has an ambiguous \"@\"; percent-encode the password or the path".into())
            }
            (Ok(config), _) => Ok(config),
            (_, Some((_, query))) if query.contains('=') => Err(
                "it has an unknown option or an ambiguous \"@\"; percent-encode the password"
                    .into(),
            ),
            (Err(error), _) if is_file_name => reading(last).or(Err(error)),
            _ => reading(last),
        }
    }

    fn new(scheme: &str, login: &str, location: &'a str) -> Result<Self, String> {
        if location.contains('#') {
            return Err("it contains \"#\"; write it as %23".into());
        }
        refuse_stray_password(login)?;
        let (location, query) = match location.split_once('?') {
            // phpredis writes a Cluster as a bare query.
            None if location.starts_with("seed[]=") => ("", location),
            split => split.unwrap_or((location, "")),
        };
        refuse_stray_password(location)?;
        let (hosts, path) = location.split_at(location.find('/').unwrap_or(location.len()));
        let (user, password) = match login.split_once(':') {
            Some((user, password)) => (user, Some(percent_decode_str(password).collect())),
            None => (login, None),
        };
        Ok(Self {
            scheme: scheme.to_ascii_lowercase(),
            user: Some(decode(user)?).filter(|user| !user.is_empty()),
            password,
            hosts,
            path: decode(path)?,
            options: Options::read(query),
        })
    }

    pub fn hosts(&self, default_port: u16) -> Result<Vec<Address>, String> {
        if self.hosts.ends_with(':') && self.path.starts_with("//") {
            return Err("it lists URLs; write the scheme once, as in scheme://a:1,b:2".into());
        }
        let hosts = self.hosts.split(',').map(str::trim);
        hosts
            .filter(|host| !host.is_empty())
            .map(|host| address(host, default_port))
            .collect()
    }

    /// The hosts of a cluster: sorted, each once, and at least one.
    #[cfg(any(feature = "etcd", feature = "zookeeper"))]
    pub fn members(&self, default_port: u16) -> Result<Vec<Address>, String> {
        let mut addresses = self.hosts(default_port)?;
        addresses.sort();
        addresses.dedup();
        if addresses.is_empty() {
            return Err("it names no host".into());
        }
        Ok(addresses)
    }
}

/// Refuses an option for a password that has slipped into another part, where it could be shown.
pub fn refuse_stray_password(part: &str) -> Result<(), String> {
    let options = ["password=", "auth=", "auth[]=", "auth[1]=", "auth[pass]="];
    match options.iter().any(|option| part.contains(option)) {
        true => Err("the separator before its password is wrong or missing".into()),
        false => Ok(()),
    }
}

/// Whether what precedes an `@` is like `/run/redis`, and unlike a login after a stray slash.
fn is_plainly_a_path(text: &str) -> bool {
    text.starts_with('/') && text.trim_start_matches('/').contains('/') && !text.contains(':')
}

/// `redis:6379` is a host and a port, whereas `redis:pw@?host[a]` has a scheme.
fn split_scheme(source: &str) -> (&str, &str) {
    let is_scheme = |word: &str| {
        word.starts_with(|first: char| first.is_ascii_alphabetic())
            && word
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "+-".contains(c))
    };
    let starts_with_port = |rest: &str| {
        let port = rest.split(['/', '?', ',']).next().unwrap_or(rest);
        !port.is_empty() && port.bytes().all(|byte| byte.is_ascii_digit())
    };
    match source.split_once(':') {
        Some((scheme, rest)) if is_scheme(scheme) && !starts_with_port(rest) => {
            (scheme, rest.trim_prefix("//"))
        }
        _ => ("", source),
    }
}

fn decode(part: &str) -> Result<String, String> {
    let decoded = percent_decode_str(part).decode_utf8();
    decoded
        .map(String::from)
        .map_err(|_| "its user or path is not UTF-8".into())
}

/// Reads `host`, `host:port` or `[::1]:port`.
pub fn address(source: &str, default_port: u16) -> Result<Address, String> {
    let invalid = |error| format!("its host or port is wrong ({error})");
    let url = url::Url::parse(&format!("tcp://{source}")).map_err(invalid)?;
    let host = match Host::parse(url.host_str().unwrap_or_default()).map_err(invalid)? {
        Host::Ipv6(address) => address.to_string(),
        host => host.to_string(),
    };
    if host.contains(['=', '&', ';']) || !url.username().is_empty() || !url.path().is_empty() {
        return Err(invalid(url::ParseError::InvalidDomainCharacter));
    }
    match url.port().unwrap_or(default_port) {
        0 => Err(invalid(url::ParseError::InvalidPort)),
        port => Ok(Address::Tcp { host, port }),
    }
}

/// A value that may stand in the URL or in its query. An empty one is not set.
#[cfg(any(feature = "mysql", feature = "postgres", feature = "etcd"))]
pub fn one_of<T: PartialEq + AsRef<[u8]>>(
    what: &str,
    one: Option<T>,
    other: Option<T>,
) -> Result<Option<T>, String> {
    match [one, other].map(|value| value.filter(|it| !it.as_ref().is_empty())) {
        [Some(one), Some(other)] if one != other => Err(format!("it has two different {what}")),
        [one, other] => Ok(one.or(other)),
    }
}
