//! Reads Redis DSNs: our own, and those of Symfony, Laravel, phpredis and Predis.

use super::config::{Config, Kind};
use super::keys;
use super::link::Login;
use crate::store::net::Address;
use crate::store::tls::TlsOptions;
use crate::store::url::{Options, Url, address, boolean, number};
use crate::store::{Defaults, dsn, quorum};

/// Other clients' options that do not apply. Locks are never read from a replica, and neither
/// serialized nor compressed.
const IGNORED: [&str; 25] = [
    "alias",
    "async",
    "async_connect",
    "backoff_algorithm",
    "backoff_base",
    "backoff_cap",
    "class",
    "client_name",
    "compression",
    "compression_level",
    "failover",
    "lazy",
    "max_retries",
    "name",
    "persistent",
    "persistent_id",
    "protocol",
    "read_timeout",
    "read_write_timeout",
    "retry_interval",
    "serializer",
    "tcp_keepalive",
    "tcp_nodelay",
    "throw_errors",
    "weight",
];

#[derive(Clone, Copy, PartialEq)]
enum Family {
    Single,
    Sentinel,
    Cluster,
    Redlock,
}

/// The family that a scheme asks for, and whether it asks for TLS.
fn read_scheme(scheme: &str) -> Option<(Family, bool)> {
    let (base, family) = match scheme.split_once('+') {
        Some((base, "sentinel")) => (base, Family::Sentinel),
        Some((base, "cluster")) => (base, Family::Cluster),
        Some(_) => return None,
        None => (scheme, Family::Single),
    };
    match (base, family) {
        ("" | "redis" | "valkey" | "tcp" | "unix", _) => Some((family, false)),
        ("rediss" | "valkeys" | "tls" | "ssl", _) => Some((family, true)),
        ("redlock" | "redlocks", Family::Single) => Some((Family::Redlock, base == "redlocks")),
        _ => None,
    }
}

pub fn is_scheme(scheme: &str) -> bool {
    read_scheme(scheme).is_some()
}

pub fn configure(url: Url<'_>, defaults: Defaults<'_>) -> Result<Box<dyn dsn::Config>, String> {
    let mut config = read(url, defaults)?;
    if config.max_ttl.is_none() {
        return Ok(Box::new(config));
    }
    let addresses = std::mem::take(&mut config.addresses);
    let member = |address| {
        Box::new(Config {
            addresses: vec![address],
            ..config.clone()
        }) as _
    };
    Ok(Box::new(quorum::Config::new(
        addresses.into_iter().map(member).collect(),
    )?))
}

fn read(mut url: Url<'_>, defaults: Defaults<'_>) -> Result<Config, String> {
    let (mut family, is_secure) = read_scheme(&url.scheme).unwrap_or((Family::Single, false));
    let mut name = url
        .options
        .take(&["redis_sentinel", "sentinel_master", "service"])?;
    let seeds = url.options.take_all(|name| name == "seed[]");
    let is_cluster = url
        .options
        .parse(&["redis_cluster"], boolean)?
        .unwrap_or(!seeds.is_empty());
    family = match (family, name.is_some(), is_cluster) {
        (family, false, false) => family,
        (Family::Single | Family::Sentinel, true, false) => Family::Sentinel,
        (Family::Single | Family::Cluster, false, true) => Family::Cluster,
        _ => return Err("it asks for more than one of Sentinel, Cluster and Redlock".into()),
    };

    let port = if family == Family::Sentinel {
        26379
    } else {
        6379
    };
    let mut addresses = url.hosts(port)?;
    for host in url
        .options
        .take_group(&["host"])
        .into_names()
        .chain(seeds.into_iter().map(|it| it.1))
    {
        let socket = host.trim_end_matches(':');
        // With another colon, it may be a login.
        addresses.push(match socket.starts_with('/') && !socket.contains(':') {
            true => Address::Unix(socket.into()),
            false => address(&host, port)?,
        });
    }
    let mut path = url.path.trim_matches('/');
    if addresses.is_empty() && !path.is_empty() && family == Family::Single {
        let (socket, database) = match url.path.rsplit_once('/') {
            Some((socket, last)) if !socket.is_empty() && number(last).is_ok() => (socket, last),
            _ => (url.path.as_str(), ""),
        };
        addresses.push(Address::Unix(socket.into()));
        path = database;
    } else if family == Family::Sentinel && name.is_none() {
        let (first, rest) = path.split_once('/').unwrap_or((path, ""));
        (name, path) = (Some(first.into()), rest);
    }
    addresses.sort();
    match (addresses.len(), family) {
        (0, _) => return Err("it names no host".into()),
        (2.., Family::Single) => {
            return Err("it lists several hosts; say what they are with \
            redis+sentinel://, redis+cluster:// or redlock://"
                .into());
        }
        _ => {}
    }

    let options = &mut url.options;
    let database = database(path, options)?;
    let kind = match (family, name.filter(|name| !name.is_empty())) {
        (Family::Sentinel, None) => return Err("it does not name the Sentinel's primary".into()),
        (Family::Sentinel, Some(name)) => Kind::Sentinel {
            name,
            login: sentinel_login(options)?,
        },
        (Family::Cluster, _) if database != 0 => return Err("a Cluster has only database 0".into()),
        (Family::Cluster, _) => Kind::Cluster,
        _ => Kind::Single,
    };
    let max_ttl = match family {
        Family::Redlock => Some(dsn::max_ttl_option(options)?),
        _ => None,
    };
    let prefix = dsn::prefix_option(options, defaults)?;
    keys::check_prefix(&prefix)?;
    let config = Config {
        login: login(url.user, url.password, options)?,
        // TLS options mean TLS, whatever the scheme, as they do for phpredis.
        tls: TlsOptions::take_from(options)?.or(is_secure.then(TlsOptions::default)),
        replicas: options.parse(&["replicas"], number)?,
        timeout: dsn::timeout_option(options, defaults)?,
        kind,
        addresses,
        database,
        max_ttl,
        prefix,
    };
    url.options.take_all(|name| IGNORED.contains(&name));
    url.options.refuse_rest()?;
    Ok(config)
}

fn database(path: &str, options: &mut Options) -> Result<u32, String> {
    let in_path = (!path.is_empty()).then(|| number(path)).transpose();
    let in_path = in_path.map_err(|rule| format!("its database {rule}"))?;
    match (
        in_path,
        options.parse(&["database", "dbindex", "db"], number)?,
    ) {
        (Some(one), Some(other)) if one != other => Err("it names two different databases".into()),
        (one, other) => Ok(one.or(other).unwrap_or(0)),
    }
}

fn login(
    user: Option<String>,
    password: Option<Vec<u8>>,
    options: &mut Options,
) -> Result<Login, String> {
    // Laravel writes the word for a value that is not set.
    let is_set = |value: &String| !value.is_empty() && value != "null";
    let mut pair: Vec<_> = options
        .take_all(|name| name == "auth[]")
        .into_iter()
        .map(|it| it.1)
        .collect();
    let other_password = options.take(&["password", "auth", "auth[pass]", "auth[1]"])?;
    let other_password = pair
        .pop()
        .or(other_password)
        .filter(is_set)
        .map(String::into_bytes);
    let other_user = options.take(&["username", "user", "auth[user]", "auth[0]"])?;
    let other_user = pair.pop().or(other_user).filter(is_set);
    let (user, password) = match (user.filter(is_set), password, &other_password) {
        // As in Symfony, a lone word is the password.
        (Some(word), None, None) => (None, Some(word.into_bytes())),
        (user, password, _) => (user, password.filter(|it| !it.is_empty() && it != b"null")),
    };
    if password.is_some() && other_password.is_some() && password != other_password {
        return Err("it has two different passwords".into());
    }
    let (user, password) = (user.or(other_user), password.or(other_password));
    // A user without a password is one that the server knows as `nopass`.
    Ok(Login {
        password: password.or(user.as_ref().map(|_| Vec::new())),
        user,
    })
}

fn sentinel_login(options: &mut Options) -> Result<Login, String> {
    Ok(Login {
        user: options.take(&["sentinel_user", "sentinel_username"])?,
        password: options
            .take(&["sentinel_password"])?
            .map(String::into_bytes),
    })
}

#[cfg(test)]
mod tests;
