//! One session with the server. It has no task of its own: whoever is polled connects and reads for
//! all, so a request can be dropped at any point without costing the connection.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::future::poll_fn;
use std::io;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};
use std::time::Duration;

use bytes::BytesMut;
use futures_util::FutureExt;
use futures_util::future::{LocalBoxFuture, Shared};
use tokio::time::Instant;

use super::config::Config;
use super::dialect::{Failure, Incoming, Reply};
use super::query::{Query, Sql};
use super::statements::Templates;
use super::wire::Wire;
use crate::store::tls::Tls;
use crate::store::{Fault, StoreError};

/// A server that owes this many unwanted replies is not coming back on this connection.
const MOST_ABANDONED: u64 = 4096;
/// For the sessions that a process should not keep once it has gone idle.
const IDLE_SECONDS: u32 = 30;

pub struct Server {
    pub config: Arc<Config>,
    pub tls: Tls,
    pub templates: Templates,
}

impl Server {
    pub fn error(&self, failure: Failure) -> StoreError {
        StoreError::new(failure.fault, &self.config.address, failure.message)
    }
}

#[derive(Clone)]
pub struct Session {
    pub server: Rc<str>,
    /// More than half of the server's connections were in use when this one was made.
    pub is_crowded: bool,
    /// False behind a pooler, which lends each request to a session that others use too.
    pub is_own: bool,
}

/// A connection from the moment that it is wanted. It gets on whenever one of its clones is polled.
pub type Opening = Shared<LocalBoxFuture<'static, Result<Rc<Connection>, Failure>>>;

pub fn open(server: &Rc<Server>, is_auxiliary: bool) -> Opening {
    let connecting = Connection::connect(Rc::clone(server), is_auxiliary);
    let without_a_request = |mut failure: Failure| {
        if failure.fault == Fault::Refused {
            failure.fault = Fault::Denied;
        }
        failure
    };
    (connecting.map(move |result| result.map_err(without_a_request)))
        .boxed_local()
        .shared()
}

pub struct Connection {
    pub session: Session,
    state: RefCell<State>,
}

struct State {
    server: Rc<Server>,
    wire: Result<Wire, Failure>,
    sent: u64,
    received: u64,
    silent_since: Instant,
    outcomes: BTreeMap<u64, Result<Reply, Failure>>,
    /// The requests that somebody still wants answered.
    wakers: BTreeMap<u64, Waker>,
    is_notified: bool,
    /// For each kind of `Query`.
    statements: [Preparation; 2],
}

/// A query goes as text until it has been prepared, so nothing ever waits for that or needs it.
#[derive(Clone, Copy, PartialEq)]
enum Preparation {
    Unused,
    UsedOnce,
    Requested { number: u64 },
    Done { id: u64 },
}

impl Connection {
    async fn connect(server: Rc<Server>, is_auxiliary: bool) -> Result<Rc<Self>, Failure> {
        let dialect = server.config.dialect;
        let socket = (server.config.address.connect().await)
            .map_err(|error| Failure::new(Fault::Unreachable, error.to_string()))?;
        let (wire, number) = dialect.log_in(socket, &server).await?;
        let mut state = State {
            server,
            wire: Ok(wire),
            sent: 0,
            received: 0,
            silent_since: Instant::now(),
            outcomes: BTreeMap::new(),
            wakers: BTreeMap::new(),
            is_notified: false,
            statements: [Preparation::Unused; 2],
        };
        let request = state.send_text(&dialect.greeting());
        let greeting = poll_fn(|context| state.poll_outcome(request, context)).await?;
        state.wakers.clear();
        if greeting.number(0, 2)? == 0 {
            return Err(Failure::read_only());
        }
        let session = Session {
            server: greeting.text(0, 0)?.into(),
            is_crowded: greeting.number(1, 1)? > greeting.number(0, 1)? / 2,
            is_own: greeting.number(0, 3)? == number,
        };
        let connection = Rc::new(Self {
            session,
            state: RefCell::new(state),
        });
        if connection.session.is_own && (is_auxiliary || connection.session.is_crowded) {
            connection.send(&dialect.limit_idling(IDLE_SECONDS));
        }
        Ok(connection)
    }

    pub fn is_usable(&self) -> bool {
        let state = self.state.borrow();
        state.wire.is_ok() && state.sent - state.received <= MOST_ABANDONED + state.wanted()
    }

    pub fn has_been_silent_for(&self, limit: Duration) -> bool {
        let state = self.state.borrow();
        state.sent > state.received && state.silent_since.elapsed() >= limit
    }

    /// How many requests are unanswered, after reading what has come in.
    pub fn backlog(&self) -> u64 {
        let mut state = self.state.borrow_mut();
        while let Poll::Ready(Ok(())) = state.poll_incoming(&mut Context::from_waker(Waker::noop()))
        {
        }
        state.sent - state.received
    }

    pub fn send(self: &Rc<Self>, sql: &str) -> Request {
        self.submit(Sql::Text(sql))
    }

    /// Writes at once. Requests run in the order of these calls, be they awaited or not.
    pub fn submit(self: &Rc<Self>, sql: Sql<'_>) -> Request {
        let mut state = self.state.borrow_mut();
        Request {
            number: match sql {
                Sql::Text(text) => state.send_text(text),
                Sql::Query(query) => state.send_query(query),
            },
            connection: Rc::clone(self),
        }
    }

    /// Only for a connection that has no request under way.
    pub async fn notified(&self) -> Result<(), Failure> {
        poll_fn(|context| {
            let mut state = self.state.borrow_mut();
            while !std::mem::take(&mut state.is_notified) {
                ready!(state.poll_incoming(context))?;
            }
            Poll::Ready(Ok(()))
        })
        .await
    }
}

impl State {
    fn wanted(&self) -> u64 {
        self.wakers.len() as u64
    }

    fn send_text(&mut self, sql: &str) -> u64 {
        let dialect = self.server.config.dialect;
        self.send(|outbox| dialect.write_request(sql, outbox))
    }

    fn send_query(&mut self, query: &Query<'_>) -> u64 {
        let (dialect, kind) = (self.server.config.dialect, query.kind as usize);
        match (dialect.preparer(), self.statements[kind]) {
            (Some(preparer), Preparation::Done { id }) => {
                return self.send(|outbox| preparer.write_execute(id, query, outbox));
            }
            (Some(preparer), Preparation::UsedOnce) => {
                let number = self.send(|outbox| preparer.write_prepare(query, outbox));
                self.wakers.remove(&number);
                self.statements[kind] = Preparation::Requested { number };
            }
            (_, Preparation::Unused) => self.statements[kind] = Preparation::UsedOnce,
            _ => {}
        }
        self.send_text(&query.text(dialect))
    }

    /// The statement that the next reply is the preparation of.
    fn preparing(&self) -> Option<usize> {
        let next = Preparation::Requested {
            number: self.received,
        };
        self.statements.iter().position(|it| *it == next)
    }

    fn send(&mut self, write: impl FnOnce(&mut BytesMut) -> io::Result<()>) -> u64 {
        if self.sent == self.received {
            self.silent_since = Instant::now();
        }
        if let Ok(wire) = &mut self.wire {
            let written = write(&mut wire.outbox).and_then(|()| {
                // With the waker of one who waits, in case the socket is full.
                let waker = self.wakers.values().next().unwrap_or(Waker::noop());
                let _ = wire.poll_flush(&mut Context::from_waker(waker))?;
                Ok(())
            });
            if let Err(error) = written {
                self.fail(error.into());
            }
        }
        self.wakers.insert(self.sent, Waker::noop().clone());
        self.sent += 1;
        self.sent - 1
    }

    fn poll_outcome(
        &mut self,
        number: u64,
        context: &mut Context<'_>,
    ) -> Poll<Result<Reply, Failure>> {
        self.wakers.insert(number, Waker::noop().clone());
        loop {
            if let Some(outcome) = self.outcomes.remove(&number) {
                return Poll::Ready(outcome);
            }
            if self.poll_incoming(context)?.is_pending() {
                self.wakers.insert(number, context.waker().clone());
                return Poll::Pending;
            }
        }
    }

    fn poll_incoming(&mut self, context: &mut Context<'_>) -> Poll<Result<(), Failure>> {
        let dialect = self.server.config.dialect;
        let preparer = self.preparing().and(dialect.preparer());
        let read = |inbox: &mut BytesMut| match preparer {
            Some(preparer) => preparer.read_prepared(inbox),
            None => dialect.read(inbox),
        };
        let wire = self.wire.as_mut().map_err(|failure| failure.clone())?;
        match ready!(wire.poll_receive(context, read)) {
            Ok(Incoming::Notification) => self.is_notified = true,
            Ok(Incoming::Outcome(outcome)) if self.received < self.sent => self.deliver(outcome),
            Ok(Incoming::Outcome(_)) => self.fail(Failure::new(Fault::Broken, "it hung up")),
            Err(error) => self.fail(error.into()),
        }
        Poll::Ready(Ok(()))
    }

    fn deliver(&mut self, outcome: Result<Reply, Failure>) {
        if let Err(failure) = &outcome
            && matches!(failure.fault, Fault::Broken | Fault::Unavailable)
        {
            self.fail(Failure::new(Fault::Broken, &failure.message));
        }
        if let (Some(kind), Ok(reply)) = (self.preparing(), &outcome) {
            self.statements[kind] = Preparation::Done { id: reply.matched };
        }
        if let Some(waker) = self.wakers.get(&self.received) {
            waker.wake_by_ref();
            self.outcomes.insert(self.received, outcome);
        }
        self.received += 1;
        self.silent_since = Instant::now();
    }

    fn fail(&mut self, failure: Failure) {
        self.hang_up();
        self.wire = Err(failure);
        self.wakers.values().for_each(Waker::wake_by_ref);
    }

    /// A server logs a warning for each client that leaves without a word.
    fn hang_up(&mut self) {
        if let Ok(wire) = &mut self.wire {
            self.server.config.dialect.write_goodbye(&mut wire.outbox);
            let _ = wire.poll_flush(&mut Context::from_waker(Waker::noop()));
        }
    }
}

impl Drop for State {
    fn drop(&mut self) {
        self.hang_up();
    }
}

pub struct Request {
    connection: Rc<Connection>,
    number: u64,
}

impl Future for Request {
    type Output = Result<Reply, Failure>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        (self.connection.state.borrow_mut()).poll_outcome(self.number, context)
    }
}

impl Drop for Request {
    fn drop(&mut self) {
        let mut state = self.connection.state.borrow_mut();
        state.outcomes.remove(&self.number);
        state.wakers.remove(&self.number);
        // The socket wakes only whoever polled it last. The oldest request may be suspended under
        // a signal handler, and the newest may have yet to be polled, so both are told.
        let mut unanswered = state.wakers.range(state.received..).map(|(_, it)| it);
        let ends = [unanswered.next(), unanswered.next_back()];
        ends.into_iter().flatten().for_each(Waker::wake_by_ref);
    }
}
