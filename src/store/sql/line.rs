//! Lines a key's waiters up behind one of the server's own named locks, the turn, on a second
//! connection. The first in line keeps the turn until it releases the key, which wakes the next.
//!
//! The line only says when to ask. Nothing that happens to it can make two holders.

use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::rc::Rc;
use std::task::Poll;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::time::Instant;

use super::connection::{self, Connection, Opening, Request, Server};
use super::dialect::Failure;
use crate::store::{Fault, Wake};

/// Bounds the time for which a waiter that has left, or died, occupies a session.
const BLOCK_SECONDS: u32 = 10;
/// After the server had no room for a line, or refused one.
const SHUT_FOR: Duration = Duration::from_secs(10);
/// For how long a line that was joined is taken to be still in use.
const IN_USE_FOR: Duration = Duration::from_secs(1);

pub struct Line {
    server: Rc<Server>,
    opening: RefCell<Option<Opening>>,
    entry: RefCell<Option<Entry>>,
    shut_until: Cell<Option<Instant>>,
    last_joined: Cell<Option<(u64, Instant)>>,
}

struct Entry {
    token: String,
    connection: Rc<Connection>,
    /// Until the turn comes.
    request: Option<Request>,
    pass_turn: String,
}

impl Drop for Entry {
    fn drop(&mut self) {
        self.connection.send(&self.pass_turn);
    }
}

/// A claim's place in the line, if it has one. Dropping it leaves the line.
pub struct Place(Option<Entry>);

impl Place {
    /// Wakes the next in line.
    pub fn leave(&mut self) {
        self.0 = None;
    }

    pub fn is_first(&self) -> bool {
        self.0.as_ref().is_some_and(|it| it.request.is_none())
    }
}

impl Line {
    pub fn new(server: Rc<Server>) -> Self {
        Self {
            server,
            opening: RefCell::default(),
            entry: RefCell::default(),
            shut_until: Cell::default(),
            last_joined: Cell::default(),
        }
    }

    pub fn place_of(&self, token: &str) -> Place {
        Place(self.entry.borrow_mut().take_if(|it| it.token == token))
    }

    /// The turn of the key that this client has just had to wait for.
    pub fn recent_turn(&self) -> Option<u64> {
        let recent = self
            .last_joined
            .get()
            .filter(|it| it.1.elapsed() < IN_USE_FOR);
        recent.map(|(turn, _)| turn)
    }

    pub fn close(&self) {
        self.last_joined.take();
        self.entry.take();
        self.opening.take();
    }

    /// Keeps the claim's place if it is dropped.
    pub async fn wait(&self, token: &str, turn: u64) -> Wake {
        if (self.shut_until.get()).is_some_and(|until| Instant::now() < until) {
            return Wake::Never;
        }
        self.advance(token, turn).await.unwrap_or_else(|failure| {
            self.close();
            if failure.fault != Fault::Broken {
                self.shut_until.set(Some(Instant::now() + SHUT_FOR));
            }
            Wake::Never
        })
    }

    async fn advance(&self, token: &str, turn: u64) -> Result<Wake, Failure> {
        let dialect = self.server.config.dialect;
        let connection = self.connect().await?;
        self.entry.borrow_mut().take_if(|it| it.token != token);
        if self.entry.borrow().is_none() {
            // An earlier claim's request may still be blocked, and more should not pile up.
            if connection.backlog() > 2 {
                return Ok(Wake::Never);
            }
            self.last_joined.set(Some((turn, Instant::now())));
            self.entry.replace(Some(Entry {
                token: token.into(),
                request: Some(connection.send(&dialect.take_turn(turn, BLOCK_SECONDS))),
                connection: Rc::clone(&connection),
                pass_turn: dialect.pass_turn(turn),
            }));
        }
        let outcome = poll_fn(|context| {
            let mut entry = self.entry.borrow_mut();
            let Some(entry) = entry.as_mut().filter(|it| it.token == token) else {
                return Poll::Ready(None);
            };
            let Some(request) = &mut entry.request else {
                return Poll::Ready(None);
            };
            let outcome = request.poll_unpin(context);
            entry.request.take_if(|_| outcome.is_ready());
            outcome.map(Some)
        });
        match outcome.await {
            Some(Ok(reply)) if reply.rows.last().is_some_and(|row| row == &["1"]) => {}
            Some(Err(failure)) if failure.fault != Fault::Unsettled => return Err(failure),
            Some(_timed_out) => {
                self.entry.take();
                return Ok(Wake::Never);
            }
            None if dialect.notification(turn).is_some() => connection.notified().await?,
            None => return Ok(Wake::Never),
        }
        Ok(Wake::AskAgain)
    }

    async fn connect(&self) -> Result<Rc<Connection>, Failure> {
        let open = || connection::open(&self.server, true);
        let opening = self.opening.borrow_mut().get_or_insert_with(open).clone();
        let connection = opening.await?;
        match (&connection.session, connection.is_usable()) {
            (_, false) => Err(Failure::new(Fault::Broken, "the line broke")),
            (session, _) if session.is_own && !session.is_crowded => Ok(connection),
            _ => Err(Failure::new(Fault::Refused, "there is no room for a line")),
        }
    }
}
