//! Reads SQL DSNs: the URLs of Doctrine, Laravel, libpq and hosting providers, and PDO's form.

mod encryption;
mod pdo;

use std::path::Path;
use std::sync::Arc;

use super::config::Config;
use super::dialect::{Dialect, Tables};
use super::statements::LONGEST_NAME;
use crate::store::net::Address;
use crate::store::url::{Options, Url, address, one_of};
use crate::store::{Defaults, dsn};

pub use pdo::{configure_pdo, is_pdo};

const LONGEST_PREFIX: usize = LONGEST_NAME - 1024;
/// Leaves room for `_waiters_pkey` in the 63 bytes of a PostgreSQL name.
const LONGEST_TABLE: usize = 50;

/// Other clients' options that do not apply, in lower case and without `_` and `-`. Locks are
/// bytes on a private connection, and never go to a replica.
const IGNORED: [&str; 25] = [
    "allowpublickeyretrieval",
    "applicationname",
    "charset",
    "clientencoding",
    "collation",
    "connecttimeout",
    "defaultdbname",
    "driver",
    "encoding",
    "engine",
    "gssencmode",
    "keepalives",
    "keepalivesidle",
    "persistent",
    "pgbouncer",
    "pool",
    "prefixindexes",
    "reconnect",
    "servertimezone",
    "serverversion",
    "sslcompression",
    "sticky",
    "strict",
    "targetsessionattrs",
    "timezone",
];

fn dialect_of(scheme: &str) -> Option<&'static dyn Dialect> {
    match scheme {
        #[cfg(feature = "mysql")]
        "mysql" | "mysql2" | "mysqli" | "pdo-mysql" | "mariadb" => Some(&super::mysql::MySql),
        #[cfg(feature = "postgres")]
        "postgres" | "postgresql" | "pgsql" | "pdo-pgsql" => Some(&super::postgres::Postgres),
        _ => None,
    }
}

pub fn is_scheme(scheme: &str) -> bool {
    dialect_of(scheme).is_some()
}

pub fn configure(url: Url<'_>, defaults: Defaults<'_>) -> Result<Box<dyn dsn::Config>, String> {
    Ok(Box::new(Arc::new(read(url, defaults)?)))
}

fn read(mut url: Url<'_>, defaults: Defaults<'_>) -> Result<Config, String> {
    let dialect = dialect_of(&url.scheme).ok_or("it names no SQL database")?;
    let is_postgres = dialect.scheme() == "postgres";
    let address = location(&mut url, dialect.default_port(), is_postgres)?;
    let options = &mut url.options;

    let user = one_of("users", url.user, options.take(&["user", "username"])?)?
        .ok_or("it names no user")?;
    let password = options.take(&["password"])?.map(String::into_bytes);
    let password = one_of("passwords", url.password, password)?.unwrap_or_default();
    let in_path = Some(url.path.trim_matches('/').to_owned());
    let database = one_of("databases", in_path, options.take(&["dbname", "database"])?)?
        .or(is_postgres.then(|| user.clone()))
        .ok_or("it names no database")?;
    if [user.as_bytes(), database.as_bytes(), &password]
        .concat()
        .contains(&0)
    {
        return Err("its user, password or database contains a NUL".into());
    }
    let prefix = dsn::prefix_option(options, defaults)?;
    if prefix.len() > LONGEST_PREFIX {
        return Err(format!("the prefix is longer than {LONGEST_PREFIX} bytes"));
    }

    let (table, tables) = tables(dialect, options, is_postgres)?;
    let is_local = matches!(address, Address::Unix(_));
    let (encryption, tls) = encryption::read(options, is_postgres, is_local)?;
    let config = Config {
        session_options: match is_postgres {
            true => options.take(&["options"])?,
            false => None,
        },
        timeout: dsn::timeout_option(options, defaults)?,
        is_in_quorum: false,
        dialect,
        address,
        user,
        password,
        database,
        table,
        tables,
        encryption,
        tls,
        prefix,
    };
    options.take_all(|name| IGNORED.contains(&&*name.to_ascii_lowercase().replace(['_', '-'], "")));
    url.options.refuse_rest()?;
    Ok(config)
}

fn location(url: &mut Url<'_>, default_port: u16, is_postgres: bool) -> Result<Address, String> {
    let port = |value: &str| match value {
        "" => Ok(default_port),
        _ => value.parse().map_err(|_| "must be a port number"),
    };
    let port = url.options.parse(&["port"], port)?.unwrap_or(default_port);
    let mut addresses = url.hosts(port)?;
    let host = url.options.take(&["host"])?.filter(|it| !it.is_empty());
    let socket = url.options.take(&["unix_socket", "socket"])?;
    if let Some(socket) = socket.filter(|it| !it.is_empty()) {
        return Ok(Address::Unix(socket.into()));
    }
    match host {
        Some(directory) if directory.starts_with('/') && is_postgres => {
            let port = match addresses.first() {
                Some(Address::Tcp { port, .. }) => *port,
                _ => port,
            };
            let socket = Path::new(&directory).join(format!(".s.PGSQL.{port}"));
            return Ok(Address::Unix(socket));
        }
        Some(socket) if socket.starts_with('/') => return Ok(Address::Unix(socket.into())),
        Some(host) if host.parse::<std::net::Ipv6Addr>().is_ok() => {
            addresses.push(address(&format!("[{host}]"), port)?);
        }
        Some(hosts) => {
            for host in hosts.split(',') {
                addresses.push(address(host, port)?);
            }
        }
        None => {}
    }
    addresses.dedup();
    match <[_; 1]>::try_from(addresses) {
        Ok([address]) => Ok(address),
        Err(none) if none.is_empty() => Err("it names no host".into()),
        Err(_) => Err("it lists several hosts; name the one that leads to the primary".into()),
    }
}

/// PostgreSQL's schema is always named: by its search path, two users could find different tables.
fn tables(
    dialect: &dyn Dialect,
    options: &mut Options,
    is_postgres: bool,
) -> Result<(String, Tables), String> {
    let identifier = |value: &str| {
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
        ((1..=LONGEST_TABLE).contains(&value.len()) && value.chars().all(is_allowed))
            .then(|| value.to_owned())
            .ok_or("must be 1 to 50 letters, digits, \"_\" and \"-\"")
    };
    let table = (options.parse(&["table", "db_table"], identifier)?).unwrap_or("distlock".into());
    let schema = match is_postgres {
        true => {
            let first = |path: &str| identifier(path.split(',').next().unwrap_or(path).trim());
            let schema = options.parse(&["schema", "search_path", "currentSchema"], first)?;
            schema.or(Some("public".into()))
        }
        false => None,
    };
    let qualified = |table: &str| match &schema {
        Some(schema) => format!("{}.{}", dialect.quote(schema), dialect.quote(table)),
        None => dialect.quote(table),
    };
    let tables = Tables {
        locks: qualified(&table),
        waiters: qualified(&format!("{table}_waiters")),
        sweep_index: dialect.quote(&format!("{table}_era")),
    };
    let shown = schema.map_or(table.clone(), |schema| format!("{schema}.{table}"));
    Ok((shown, tables))
}

#[cfg(test)]
#[cfg(all(feature = "mysql", feature = "postgres"))]
mod tests;
