//! The settings of a Redis store, and the client that they make.

use std::cell::Cell;
use std::fmt;
use std::rc::Rc;
use std::time::Duration;

use super::Redis;
use super::client::{Client, Topology};
use super::directory::{Authority, Directory};
use super::link::{Login, Server};
use super::node::Node;
use crate::store::net::Address;
use crate::store::tls::{Tls, TlsOptions};
use crate::store::{Store, dsn};
use crate::text;

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    Single,
    Sentinel { name: String, login: Login },
    Cluster,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Config {
    pub kind: Kind,
    /// Sorted, and never empty.
    pub addresses: Vec<Address>,
    pub login: Login,
    pub database: u32,
    pub tls: Option<TlsOptions>,
    pub replicas: Option<u32>,
    /// Set for a member of a quorum.
    pub max_ttl: Option<Duration>,
    pub prefix: String,
    pub timeout: Duration,
}

impl dsn::Config for Config {
    fn open(&self) -> Rc<dyn Store> {
        let server = Server {
            address: self.addresses[0].clone(),
            login: self.login.clone(),
            database: self.database,
            tls: self.tls.clone().map(|options| Rc::new(Tls::new(options))),
            timeout: self.timeout,
        };
        let managed =
            |authority| Topology::Managed(Directory::new(authority, server.clone()).into());
        let topology = match &self.kind {
            Kind::Single => Topology::Single(Node::new(server.clone())),
            Kind::Cluster => managed(Authority::Cluster {
                seeds: self.addresses.clone(),
            }),
            Kind::Sentinel { name, login } => {
                let sentinel = |address: &Address| {
                    let (address, login) = (address.clone(), login.clone());
                    Node::new(Server {
                        address,
                        login,
                        database: 0,
                        ..server.clone()
                    })
                };
                let sentinels = self.addresses.iter().map(sentinel).collect();
                managed(Authority::Sentinel {
                    name: name.as_str().into(),
                    sentinels,
                })
            }
        };
        let client = Client {
            topology,
            replicas: self.replicas,
            max_ttl: self.max_ttl,
            timeout: self.timeout,
            has_reported_no_wait: Cell::new(false),
        };
        Rc::new(Redis::new(
            client,
            self.prefix.clone(),
            self.kind == Kind::Cluster,
        ))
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
        self.kind != Kind::Single
    }

    fn has_shares(&self) -> bool {
        true
    }

    fn join_quorum(&mut self, max_ttl: Duration) -> Result<(), String> {
        self.max_ttl = Some(max_ttl);
        Ok(())
    }

    fn longest_lease(&self) -> Option<Duration> {
        self.max_ttl
    }
}

impl fmt::Display for Config {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let hosts: Vec<_> = self.addresses.iter().map(ToString::to_string).collect();
        let (hosts, database) = (hosts.join(","), self.database);
        let scheme = if self.tls.is_some() {
            "rediss"
        } else {
            "redis"
        };
        match &self.kind {
            Kind::Single => write!(formatter, "{scheme}://{hosts}/{database}"),
            Kind::Cluster => write!(formatter, "{scheme}+cluster://{hosts}"),
            Kind::Sentinel { name, .. } => {
                let name = text::printable(name.as_bytes());
                write!(formatter, "{scheme}+sentinel://{hosts}/{name}/{database}")
            }
        }
    }
}
