//! Keeps the connection for a thread's statements, and creates the tables when they are missing.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::ready;
use tokio::time::Instant;

use super::connection::{self, Connection, Opening, Server, Session};
use super::dialect::{Failure, Reply};
use super::query::Sql;
use crate::store::{Fault, StoreResult};

pub struct Client {
    server: Rc<Server>,
    /// With the time when it was first wanted.
    current: RefCell<Option<(Opening, Instant)>>,
}

impl Client {
    pub fn new(server: Rc<Server>) -> Self {
        Self {
            server,
            current: RefCell::default(),
        }
    }

    pub async fn run(&self, sql: &str) -> StoreResult<(Reply, Session)> {
        self.submit(Sql::Text(sql)).await
    }

    pub async fn submit(&self, sql: Sql<'_>) -> StoreResult<(Reply, Session)> {
        let attempt = async {
            let connection = self.connect().await?;
            let mut outcome = connection.submit(sql).await;
            if let Some(cause) = outcome.as_ref().err().filter(|it| it.is_missing_table) {
                self.create_tables(&connection, cause).await?;
                outcome = connection.submit(sql).await;
            }
            let (reply, session) = (outcome?, connection.session.clone());
            // It was given up as silent, but was only slow, and there may be no room for another.
            if !self.is_connected() && connection.is_usable() {
                let opening = ready(Ok(connection)).boxed_local().shared();
                opening.clone().now_or_never();
                self.current.replace(Some((opening, Instant::now())));
            }
            Ok((reply, session))
        };
        attempt.await.map_err(|failure| self.server.error(failure))
    }

    /// Sends a request whose outcome does not matter, if there is a connection.
    pub fn post(&self, sql: &str) {
        self.established().map(|connection| connection.send(sql));
    }

    pub fn is_connected(&self) -> bool {
        self.established().is_some()
    }

    pub fn has_own_session(&self) -> bool {
        self.established().is_some_and(|it| it.session.is_own)
    }

    /// Requests that are under way keep the connection until they end.
    pub fn close(&self) {
        self.current.take();
    }

    /// So idle processes and waiters never fill more than half of the server's connections.
    pub fn close_if_crowded(&self) {
        if self.established().is_some_and(|it| it.session.is_crowded) {
            self.close();
        }
    }

    pub fn reconnect(&self, silent_for: Duration) {
        self.current
            .borrow_mut()
            .take_if(|(opening, since)| match opening.peek() {
                Some(Ok(connection)) => connection.has_been_silent_for(silent_for),
                _ => since.elapsed() >= silent_for,
            });
    }

    fn established(&self) -> Option<Rc<Connection>> {
        let current = self.current.borrow();
        let connection = current.as_ref()?.0.peek()?.as_ref().ok()?;
        connection.is_usable().then(|| Rc::clone(connection))
    }

    async fn connect(&self) -> Result<Rc<Connection>, Failure> {
        if let Some(connection) = self.established() {
            return Ok(connection);
        }
        let opening = {
            let mut current = self.current.borrow_mut();
            current.take_if(|(opening, _)| opening.peek().is_some());
            let open = || (connection::open(&self.server, false), Instant::now());
            current.get_or_insert_with(open).0.clone()
        };
        opening.await
    }

    async fn create_tables(
        &self,
        connection: &Rc<Connection>,
        cause: &Failure,
    ) -> Result<(), Failure> {
        let config = &self.server.config;
        let statements = config.dialect.create_tables(&config.tables);
        match connection.send(&statements).await {
            Err(Failure {
                fault: Fault::Refused,
                message,
                ..
            }) => {
                let message = format!(
                    "{}; cannot create the lock tables: {message}; this user needs SELECT, INSERT, \
                    UPDATE and DELETE on both; if they are missing, run this as a user who may: \
                    {statements};",
                    cause.message
                );
                Err(Failure::new(Fault::Refused, message))
            }
            outcome => outcome.map(drop),
        }
    }
}
