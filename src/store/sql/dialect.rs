//! What differs between the databases: their protocols, and a few pieces of SQL.

use std::io;

use async_trait::async_trait;
use bytes::BytesMut;

use super::connection::Server;
use super::query::Query;
use super::wire::Wire;
use crate::store::Fault;
use crate::store::net::Socket;
use crate::text;

#[async_trait(?Send)]
pub trait Protocol: Sync {
    /// Gives the logged-in connection, and the number that it was told its session has.
    async fn log_in(&self, socket: Socket, server: &Server) -> Result<(Wire, u64), Failure>;

    fn write_request(&self, sql: &str, outbox: &mut BytesMut) -> io::Result<()>;

    fn write_goodbye(&self, outbox: &mut BytesMut);

    /// Takes a message from the front of `inbox`, once all of it is there.
    fn read(&self, inbox: &mut BytesMut) -> io::Result<Option<Incoming>>;

    /// None where a pooler would lose prepared statements.
    fn preparer(&self) -> Option<&dyn Preparer> {
        None
    }
}

pub trait Preparer {
    fn write_prepare(&self, query: &Query<'_>, outbox: &mut BytesMut) -> io::Result<()>;

    /// As `read`. The reply's `matched` is the statement's id.
    fn read_prepared(&self, inbox: &mut BytesMut) -> io::Result<Option<Incoming>>;

    fn write_execute(&self, id: u64, query: &Query<'_>, outbox: &mut BytesMut) -> io::Result<()>;
}

pub trait Dialect: Protocol {
    fn scheme(&self) -> &'static str;

    fn default_port(&self) -> u16;

    fn quote(&self, identifier: &str) -> String;

    fn hex_literal(&self, hex: &str, is_text: bool) -> String;

    fn to_hex(&self, column: &str) -> String;

    fn risks(&self) -> &'static [Risk];

    /// The server's time, in microseconds since 1970.
    fn now(&self) -> &'static str;

    fn is_writable(&self) -> &'static str;

    /// `value`, for a column that it must be an error to set on a read-only server.
    fn if_writable(&self, value: &str) -> String;

    /// What a release sets `expires_at` to: the server's time.
    fn time_of_release(&self) -> String {
        self.if_writable(self.now())
    }

    /// Introduces the assignments of an INSERT that finds its key taken.
    fn on_conflict(&self, key: &str) -> String;

    /// Prepares the session, and selects two rows: what identifies the server, how many connections
    /// it allows, whether it is writable, and the session's number; then a word and the number of
    /// connections.
    fn greeting(&self) -> String;

    /// Makes the server end the session once it has been idle for so long.
    fn limit_idling(&self, seconds: u32) -> String;

    fn create_tables(&self, tables: &Tables) -> String;

    /// The template of a `Query` that selects the fence if the key is granted, and else nothing.
    fn acquire(&self, table: &str, is_not_withdrawn: &str) -> String;

    fn delete_some(&self, table: &str, condition: &str, limit: u32) -> String;

    /// Blocks until the session is first in the line for this turn, and then selects 1.
    fn take_turn(&self, turn: u64, seconds: u32) -> String;

    fn pass_turn(&self, turn: u64) -> String;

    /// Selects 1 if nobody has the turn, and otherwise 0.
    fn is_turn_free(&self, turn: u64) -> String;

    /// Ends a release so that it notifies the first in line. None where that one has to poll.
    fn notification(&self, turn: u64) -> Option<String>;
}

/// A way in which a server may lose a grant.
pub struct Risk {
    pub subject: &'static str,
    pub condition: &'static str,
    /// Follows the server's address.
    pub finding: &'static str,
}

/// Quoted names.
pub struct Tables {
    pub locks: String,
    pub waiters: String,
    pub sweep_index: String,
}

pub enum Incoming {
    Outcome(Result<Reply, Failure>),
    #[cfg_attr(not(feature = "postgres"), expect(dead_code))]
    Notification,
}

#[derive(Default)]
pub struct Reply {
    /// Those of all the request's statements. NULL reads as empty.
    pub rows: Vec<Vec<String>>,
    /// How many rows the last statement matched.
    pub matched: u64,
}

impl Reply {
    pub fn text(&self, row: usize, column: usize) -> Result<&str, Failure> {
        let value = self.rows.get(row).and_then(|row| row.get(column));
        Ok(value.ok_or_else(malformed)?)
    }

    pub fn number(&self, row: usize, column: usize) -> Result<u64, Failure> {
        let number = self.text(row, column)?.parse::<i64>().ok();
        Ok((number.and_then(|it| u64::try_from(it).ok())).ok_or_else(malformed)?)
    }
}

#[derive(Clone)]
pub struct Failure {
    pub fault: Fault,
    pub message: String,
    pub is_missing_table: bool,
}

impl Failure {
    pub fn new(fault: Fault, message: impl Into<String>) -> Self {
        Self {
            fault,
            message: message.into(),
            is_missing_table: false,
        }
    }

    pub fn from_server(fault: Fault, code: impl ToString, message: &[u8]) -> Self {
        let (code, message) = (code.to_string(), text::printable(message));
        let code = text::printable(code.as_bytes());
        Self::new(fault, format!("{message} (error {code})"))
    }

    /// Its name may lead to the new primary by the next connection.
    pub fn read_only() -> Self {
        Self::new(Fault::Unavailable, "the server is read-only")
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::new(Fault::Broken, error.to_string())
    }
}

pub fn malformed() -> io::Error {
    io::Error::other("its reply is not that of this kind of database")
}
