//! Splits a DSN into its parts. DSNs are looser than URLs: they list hosts, and passwords come raw.

use percent_encoding::percent_decode_str;
use url::{Host, form_urlencoded};

use super::net::Address;
use crate::text;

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
        reading(standard).or_else(|_| match rest[..at].split_once('?') {
            Some((_, query)) if query.contains('=') => Err(
                "it has an unknown option or an ambiguous \"@\"; percent-encode the password"
                    .into(),
            ),
            _ => reading(last),
        })
    }

    fn new(scheme: &str, login: &str, location: &'a str) -> Result<Self, String> {
        if location.contains('#') {
            return Err("it contains \"#\"; write it as %23".into());
        }
        let (location, query) = match location.split_once('?') {
            // phpredis writes a Cluster as a bare query.
            None if location.starts_with("seed[]=") => ("", location),
            split => split.unwrap_or((location, "")),
        };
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
        let hosts = self.hosts.split(',').map(str::trim);
        hosts
            .filter(|host| !host.is_empty())
            .map(|host| address(host, default_port))
            .collect()
    }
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
            (scheme, rest.strip_prefix("//").unwrap_or(rest))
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

pub fn boolean(value: &str) -> Result<bool, &'static str> {
    match value.to_ascii_lowercase().as_str() {
        "1" | "true" | "on" | "yes" => Ok(true),
        "0" | "false" | "off" | "no" => Ok(false),
        _ => Err("must be true or false"),
    }
}

pub fn number(value: &str) -> Result<u32, &'static str> {
    value
        .trim()
        .parse()
        .map_err(|_| "must be a whole number, 0 or more")
}

/// A DSN's query. Each option is taken out as it is understood, and what remains is refused.
pub struct Options(Vec<(String, String)>);

impl Options {
    pub fn read(query: &str) -> Self {
        Self(
            form_urlencoded::parse(query.as_bytes())
                .into_owned()
                .collect(),
        )
    }

    pub fn take_all(&mut self, wanted: impl Fn(&str) -> bool) -> Vec<(String, String)> {
        self.0.extract_if(.., |(name, _)| wanted(name)).collect()
    }

    /// Takes each `group[name]`, as options of their own.
    pub fn take_group(&mut self, groups: &[&str]) -> Self {
        let inner = |name: &str| {
            let (group, rest) = name.split_once('[')?;
            rest.strip_suffix(']')
                .filter(|_| groups.contains(&group))
                .map(String::from)
        };
        let taken = self.take_all(|name| inner(name).is_some()).into_iter();
        Self(
            taken
                .filter_map(|(name, value)| Some((inner(&name)?, value)))
                .collect(),
        )
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn into_names(self) -> impl Iterator<Item = String> {
        self.0.into_iter().map(|(name, _)| name)
    }

    /// Takes an option that has several spellings. They must not disagree.
    pub fn take(&mut self, spellings: &[&str]) -> Result<Option<String>, String> {
        let mut found = self.take_all(|name| spellings.contains(&name));
        found.dedup_by(|one, other| one.1 == other.1);
        match found.as_slice() {
            [_, (name, _), ..] => Err(format!("the option \"{name}\" has two different values")),
            _ => Ok(found.pop().map(|(_, value)| value)),
        }
    }

    pub fn parse<T>(
        &mut self,
        spellings: &[&str],
        parse: impl Fn(&str) -> Result<T, &'static str>,
    ) -> Result<Option<T>, String> {
        let parsed = self.take(spellings)?.as_deref().map(parse).transpose();
        parsed.map_err(|rule| format!("the option \"{}\" {rule}", spellings[0]))
    }

    pub fn refuse_rest(self) -> Result<(), String> {
        match self.0.first() {
            Some((name, _)) => Err(format!("the option {} is unknown", text::quoted(name))),
            None => Ok(()),
        }
    }
}
