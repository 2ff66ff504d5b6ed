//! What a Redis DSN says.

use std::fmt;
use std::rc::Rc;
use std::time::Duration;

use super::link::{Login, Server};
use super::node::Node;
use super::{Redis, keys};
use crate::store::net::Address;
use crate::store::url::Url;
use crate::store::{Defaults, Store, dsn};

pub const SCHEMES: [&str; 1] = ["redis"];

pub struct Config {
    server: Server,
    prefix: String,
}

impl Config {
    pub fn new(mut url: Url<'_>, defaults: Defaults<'_>) -> Result<Self, String> {
        let prefix = url.options.take(&["prefix"])?;
        let prefix = prefix.unwrap_or_else(|| defaults.prefix.into());
        keys::check_prefix(&prefix)?;
        let timeout = url.options.parse(&["timeout"], dsn::timeout)?;
        let (address, database) = match url.hosts(6379)?.as_slice() {
            [] if url.path.len() > 1 => (Address::Unix(url.path.into()), 0),
            [address] => match url.path.trim_matches('/') {
                "" => (address.clone(), 0),
                path => (
                    address.clone(),
                    path.parse().map_err(|_| "its database is not a number")?,
                ),
            },
            _ => return Err("it must name one host".into()),
        };
        url.options.refuse_rest()?;
        let login = match (url.user, url.password) {
            (Some(password), None) => Login {
                user: None,
                password: Some(password.into()),
            },
            (user, password) => Login { user, password },
        };
        let timeout = timeout.unwrap_or(defaults.timeout);
        Ok(Self {
            server: Server {
                address,
                login,
                database,
                timeout,
            },
            prefix,
        })
    }
}

impl dsn::Config for Config {
    fn open(&self) -> Rc<dyn Store> {
        let node = Node::new(self.server.clone());
        Rc::new(Redis::new(node, self.prefix.clone(), self.server.timeout))
    }

    fn prefix(&self) -> &str {
        &self.prefix
    }

    fn timeout(&self) -> Duration {
        self.server.timeout
    }
}

impl fmt::Display for Config {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "redis://{}/{}",
            self.server.address, self.server.database
        )
    }
}
