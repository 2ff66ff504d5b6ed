//! The settings of an SQL store.

use std::fmt;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use super::Table;
use super::connection::Server;
use super::dialect::{Dialect, Tables};
use super::statements::Templates;
use crate::store::net::Address;
use crate::store::tls::{Tls, TlsOptions};
use crate::store::{Store, dsn};
use crate::text;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Encryption {
    Off,
    IfOffered,
    Required,
}

pub struct Config {
    pub dialect: &'static dyn Dialect,
    pub address: Address,
    pub user: String,
    pub password: Vec<u8>,
    pub database: String,
    /// With its schema, if it has one.
    pub table: String,
    pub tables: Tables,
    pub encryption: Encryption,
    pub tls: TlsOptions,
    /// PostgreSQL's command-line options for the session, by which some hosts route it.
    #[cfg_attr(not(feature = "postgres"), expect(dead_code))]
    pub session_options: Option<String>,
    pub is_in_quorum: bool,
    pub prefix: String,
    pub timeout: Duration,
}

impl Config {
    pub fn is_private(&self) -> bool {
        self.encryption == Encryption::Required || matches!(self.address, Address::Unix(_))
    }
}

impl dsn::Config for Arc<Config> {
    fn open(&self) -> Rc<dyn Store> {
        Rc::new(Table::new(Rc::new(Server {
            tls: Tls::new(self.tls.clone()),
            templates: Templates::new(self),
            config: Arc::clone(self),
        })))
    }

    fn risks(&self) -> Vec<String> {
        Vec::from_iter(self.tls_risk())
    }

    fn prefix(&self) -> &str {
        &self.prefix
    }

    fn timeout(&self) -> Duration {
        self.timeout
    }

    fn join_quorum(&mut self, _max_ttl: Duration) -> Result<(), String> {
        Arc::get_mut(self).ok_or("it is in use")?.is_in_quorum = true;
        Ok(())
    }
}

impl fmt::Display for Config {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (scheme, address) = (self.dialect.scheme(), &self.address);
        let database = text::printable(self.database.as_bytes());
        write!(formatter, "{scheme}://{address}/{database}/{}", self.table)
    }
}
