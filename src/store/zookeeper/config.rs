//! The settings of a ZooKeeper store, and the DSN that gives them.

use std::fmt;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use zookeeper_client::Acls;

use super::{ZooKeeper, layout};
use crate::store::net::Address;
use crate::store::tls::TlsOptions;
use crate::store::url::Url;
use crate::store::{Defaults, Store, dsn};
use crate::text;

const DEFAULT_PORT: u16 = 2181;

#[derive(Clone, PartialEq)]
pub struct Login {
    pub user: String,
    pub password: String,
    pub is_sasl: bool,
}

#[derive(Clone, PartialEq)]
pub struct Config {
    /// Sorted, and never empty.
    pub addresses: Vec<Address>,
    pub login: Option<Login>,
    pub tls: Option<TlsOptions>,
    pub timeout: Duration,
    /// The node that has the keys: the root, then the prefix.
    pub base: String,
    root: String,
    prefix: String,
    has_private_nodes: bool,
}

pub fn is_scheme(scheme: &str) -> bool {
    matches!(scheme, "zookeeper" | "zookeepers" | "zk")
}

pub fn configure(url: Url<'_>, defaults: Defaults<'_>) -> Result<Box<dyn dsn::Config>, String> {
    Ok(Box::new(read(url, defaults)?))
}

fn read(mut url: Url<'_>, defaults: Defaults<'_>) -> Result<Config, String> {
    let addresses = url.members(DEFAULT_PORT)?;
    let root = url.path.trim_end_matches('/').to_owned();
    layout::check_root(&root)?;
    let options = &mut url.options;
    let prefix = dsn::prefix_option(options, defaults)?;
    let is_sasl = options.parse(&["auth"], |scheme| match scheme {
        "digest" | "sasl" => Ok(scheme == "sasl"),
        _ => Err("must be digest or sasl"),
    })?;
    let is_private = options.parse(&["acl"], |acl| match acl {
        "creator" | "open" => Ok(acl == "creator"),
        _ => Err("must be creator or open"),
    })?;
    let login = match (url.user, url.password) {
        (None, None) if is_sasl.is_none() => None,
        (Some(user), Some(password)) => Some(Login {
            user,
            password: String::from_utf8(password).map_err(|_| "its password is not UTF-8")?,
            is_sasl: is_sasl == Some(true),
        }),
        _ => return Err("a login needs a user and a password, as user:password@host".into()),
    };
    let is_secure = url.scheme == "zookeepers";
    let config = Config {
        tls: TlsOptions::take_from(options)?.or(is_secure.then(TlsOptions::default)),
        timeout: dsn::timeout_option(options, defaults)?,
        base: layout::base(&root, &prefix),
        has_private_nodes: is_private.unwrap_or(login.is_some()),
        addresses,
        login,
        root,
        prefix,
    };
    url.options.refuse_rest()?;
    Ok(config)
}

impl Config {
    pub fn acls(&self) -> Acls<'static> {
        match self.has_private_nodes {
            true => Acls::creator_all(),
            false => Acls::anyone_all(),
        }
    }
}

impl dsn::Config for Config {
    fn open(&self) -> Rc<dyn Store> {
        Rc::new(ZooKeeper(Arc::new(self.clone())))
    }

    fn risks(&self) -> Vec<String> {
        Vec::from_iter(self.tls.as_ref().and_then(|tls| tls.risk(self)))
    }

    fn prefix(&self) -> &str {
        &self.prefix
    }

    fn timeout(&self) -> Duration {
        self.timeout
    }

    fn fails_over(&self) -> bool {
        self.addresses.len() > 1
    }

    fn keeps_detached(&self) -> bool {
        false
    }
}

impl fmt::Display for Config {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let hosts: Vec<_> = self.addresses.iter().map(ToString::to_string).collect();
        let secure = if self.tls.is_some() { "s" } else { "" };
        let root = text::printable(self.root.as_bytes());
        write!(formatter, "zookeeper{secure}://{}{root}", hosts.join(","))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DEFAULTS: Defaults<'_> = Defaults {
        prefix: "distlock:",
        timeout: Duration::from_secs(2),
    };

    fn config(source: &str) -> Result<Config, String> {
        Url::read(source, |url| read(url, DEFAULTS))
    }

    #[test]
    fn spellings_of_one_ensemble_are_shown_alike() {
        for (source, expected) in [
            ("zookeeper://h", "zookeeper://h:2181"),
            ("zk://H:2181/", "zookeeper://h:2181"),
            ("zookeeper://b:1, a,a/x/y/", "zookeeper://a:2181,b:1/x/y"),
            ("zookeeper://u:pw@[::1]/x", "zookeeper://[::1]:2181/x"),
            ("zookeepers://h:2281", "zookeepers://h:2281"),
            ("zookeeper://h?ssl[cafile]=/ca", "zookeepers://h:2181"),
        ] {
            assert_eq!(config(source).unwrap().to_string(), expected);
        }
    }

    #[test]
    fn a_raw_password_is_read_and_makes_nodes_private() {
        let private = config("zookeeper://app:p/a@s?s@h/x?auth=sasl").unwrap();
        let login = private.login.unwrap();
        assert_eq!((&*login.user, &*login.password), ("app", "p/a@s?s"));
        assert!(login.is_sasl && private.has_private_nodes);
        for open in ["zookeeper://h", "zookeeper://app:pw@h?acl=open"] {
            assert!(!config(open).unwrap().has_private_nodes);
        }
    }

    #[test]
    fn options_override_the_defaults() {
        let config = config("zookeeper://h/x?prefix=a/b&timeout=0.5").unwrap();
        assert_eq!(config.base, "/x/a%2Fb");
        assert_eq!(config.timeout, Duration::from_millis(500));
    }

    #[test]
    fn mistakes_are_named_without_the_password() {
        for (source, cause) in [
            ("zookeeper:///x", "no host"),
            ("zookeeper://secret@h", "a user and a password"),
            ("zookeeper://:secret@h", "a user and a password"),
            ("zookeeper://h?auth=sasl", "a user and a password"),
            ("zookeeper://u:secret%ff@h", "not UTF-8"),
            ("zookeeper://h?auth=secret", "digest or sasl"),
            ("zookeeper://u:secret@h?acl=all", "creator or open"),
            ("zookeeper://u:secret@h?other=1", "unknown"),
            ("zookeeper://u:secret@h/a//b", "its path"),
            ("zookeeper://h/a/../b", "its path"),
            ("zookeeper://h/a%00", "its path"),
            ("zookeeper://h/\u{1f512}", "its path"),
            ("zookeeper://h/zookeeper/x", "/zookeeper"),
        ] {
            let error = config(source).err().unwrap();
            assert!(error.contains(cause), "{source}: {error}");
            assert!(!error.contains("secret"), "{source}: {error}");
        }
    }
}
