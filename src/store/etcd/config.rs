//! Reads `etcd://user:password@a:2379,b:2379`, and `etcds://` for TLS.

use std::fmt;
use std::rc::Rc;
use std::time::Duration;

use super::Etcd;
use super::proto::Login;
use crate::store::net::Address;
use crate::store::tls::TlsOptions;
use crate::store::url::{Url, one_of};
use crate::store::{Defaults, Store, dsn};

const DEFAULT_PORT: u16 = 2379;

#[derive(Clone)]
pub struct Config {
    /// Sorted, and never empty.
    pub addresses: Vec<Address>,
    pub login: Option<Login>,
    pub tls: Option<TlsOptions>,
    pub prefix: String,
    pub timeout: Duration,
}

pub fn configure(url: Url<'_>, defaults: Defaults<'_>) -> Result<Box<dyn dsn::Config>, String> {
    Ok(Box::new(read(url, defaults)?))
}

fn read(mut url: Url<'_>, defaults: Defaults<'_>) -> Result<Config, String> {
    if url.path.contains("//") {
        return Err("it lists URLs; write etcd://a:2379,b:2379, or etcds:// for TLS".into());
    }
    if !url.path.trim_matches('/').is_empty() {
        return Err("etcd has no databases or directories; use the option \"prefix\"".into());
    }
    let addresses = url.members(DEFAULT_PORT)?;
    let options = &mut url.options;
    let user = one_of("users", url.user, options.take(&["user", "username"])?)?;
    let password = url.password.map(String::from_utf8).transpose();
    let password = password.map_err(|_| "its password is not UTF-8")?;
    let password = one_of("passwords", password, options.take(&["password"])?)?;
    let login = match (user, password) {
        (Some(user), Some(password)) => Some(Login { user, password }),
        (None, None) => None,
        _ => return Err("etcd needs both a user and a password, or neither".into()),
    };
    let tls = TlsOptions::take_from(options)?.or((url.scheme == "etcds").then(TlsOptions::default));
    let config = Config {
        addresses,
        login,
        tls: tls.map(|tls| TlsOptions {
            protocols: vec![b"h2".into()],
            ..tls
        }),
        prefix: dsn::prefix_option(options, defaults)?,
        timeout: dsn::timeout_option(options, defaults)?,
    };
    url.options.refuse_rest()?;
    Ok(config)
}

impl dsn::Config for Config {
    fn open(&self) -> Rc<dyn Store> {
        Rc::new(Etcd::new(self))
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
}

impl fmt::Display for Config {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let hosts: Vec<_> = self.addresses.iter().map(ToString::to_string).collect();
        let scheme = if self.tls.is_some() { "etcds" } else { "etcd" };
        write!(formatter, "{scheme}://{}", hosts.join(","))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(source: &str) -> Result<Config, String> {
        let defaults = Defaults {
            prefix: "distlock:",
            timeout: Duration::from_secs(2),
        };
        Url::read(source, |url| read(url, defaults))
    }

    #[test]
    fn spellings_of_one_cluster_display_alike_and_without_the_login() -> Result<(), String> {
        for source in [
            "etcd://a,b:2380",
            "ETCD://b:2380, A:2379/",
            "etcd://me:secret@a,a,b:2380?timeout=1",
        ] {
            assert_eq!(parse(source)?.to_string(), "etcd://a:2379,b:2380");
        }
        assert_eq!(parse("etcd://[::1]")?.to_string(), "etcd://[::1]:2379");
        Ok(())
    }

    #[test]
    fn a_password_may_be_raw_encoded_or_an_option() -> Result<(), String> {
        for source in [
            "etcd://me:p@s/s#@a",
            "etcd://me:p%40s%2Fs%23@a",
            "etcd://a?user=me&password=p%40s%2Fs%23",
        ] {
            let login = parse(source)?.login.ok_or(source)?;
            assert_eq!((&*login.user, &*login.password), ("me", "p@s/s#"));
        }
        Ok(())
    }

    #[test]
    fn the_scheme_or_any_ssl_option_turns_on_verified_tls() -> Result<(), String> {
        assert!(parse("etcd://a")?.tls.is_none());
        for source in ["etcds://a", "etcd://a?ssl[cafile]=/ca.pem"] {
            let tls = parse(source)?.tls.ok_or(source)?;
            assert!(!tls.trusts_any_issuer && !tls.trusts_any_name);
        }
        Ok(())
    }

    #[test]
    fn options_override_the_defaults() -> Result<(), String> {
        let config = parse("etcd://a?prefix=/app/&timeout=0.5")?;
        assert_eq!(
            (&*config.prefix, config.timeout.as_millis()),
            ("/app/", 500)
        );
        Ok(())
    }

    #[test]
    fn a_mistake_is_named_and_the_password_is_not() {
        for (source, cause) in [
            ("etcd://", "no host"),
            ("etcd://me:secret@a:port", "host or port"),
            ("etcd://me:secret@a/locks", "\"prefix\""),
            ("etcd://me:secret@http://a:2379,http://b", "lists URLs"),
            ("etcd://secret@a", "both a user and a password"),
            ("etcd://:secret@a", "both a user and a password"),
            ("etcd://me:secret%ff@a", "not UTF-8"),
            ("etcd://me:secret@a?password=x", "two different passwords"),
            ("etcd://me:secret@a?ttl=1", "\"ttl\" is unknown"),
        ] {
            let error = parse(source).err().unwrap_or_default();
            assert!(error.contains(cause), "{source}: {error}");
            assert!(!error.contains("secret"), "{source}: {error}");
        }
    }
}
