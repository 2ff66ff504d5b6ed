//! Pipelines any number of requests over one link, with no task of its own: whichever caller is
//! polled reads for all. A reply that nobody waits for any more is thrown away.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use redis::{Cmd, Value};
use tokio::time::Instant;

use super::link::{Link, Server};
use super::reply;
use super::script::Script;
use crate::store::StoreResult;

/// A server that owes this many unwanted replies is not coming back on this connection.
const MOST_ABANDONED: u64 = 4096;

/// More than any one request and the questions that ride along with it.
const BATCH_FROM: usize = 4;

pub struct Connection(RefCell<State>);

struct State {
    link: Link,
    sent: u64,
    answered: u64,
    silent_since: Instant,
    wanted: BTreeMap<u64, Slot>,
    /// Where NOSCRIPT may go unread: the scripts that were sent whole since it last did.
    scripts_sent: Option<Vec<*const Script>>,
}

enum Slot {
    Waiting(Option<Waker>),
    Answered(Value),
}

impl Connection {
    pub fn new(server: Server) -> Rc<Self> {
        Rc::new(Self(RefCell::new(State {
            link: Link::new(server),
            sent: 0,
            answered: 0,
            silent_since: Instant::now(),
            wanted: BTreeMap::new(),
            scripts_sent: None,
        })))
    }

    pub fn is_usable(&self) -> bool {
        let state = self.0.borrow();
        let owed = state.sent - state.answered;
        !state.link.is_closed() && owed <= MOST_ABANDONED + state.wanted.len() as u64
    }

    pub fn has_been_silent_for(&self, limit: Duration) -> bool {
        let state = self.0.borrow();
        state.sent > state.answered && state.silent_since.elapsed() >= limit
    }

    /// From now on, each script's next call should carry its source.
    pub fn doubt_scripts(&self) {
        self.0.borrow_mut().scripts_sent = Some(Vec::new());
    }

    /// Whether this call of `script` should carry its source.
    pub fn take_doubt(&self, script: &Script) -> bool {
        let mut state = self.0.borrow_mut();
        let sent = state
            .scripts_sent
            .as_mut()
            .filter(|sent| !sent.contains(&std::ptr::from_ref(script)));
        sent.map(|sent| sent.push(script)).is_some()
    }

    /// Commands run in the order of these calls, whether or not their replies are awaited.
    pub fn send(self: &Rc<Self>, command: &Cmd) -> Reply {
        let mut state = self.0.borrow_mut();
        if state.sent == state.answered {
            state.silent_since = Instant::now();
        }
        state.link.enqueue(command);
        let number = state.sent;
        state.sent += 1;
        state.wanted.insert(number, Slot::Waiting(None));
        Reply {
            connection: Rc::clone(self),
            number,
            may_batch: state.wanted.len() > BATCH_FROM,
        }
    }
}

impl State {
    fn deliver(&mut self, value: Value) {
        if let Some(sent) = self
            .scripts_sent
            .as_mut()
            .filter(|_| reply::has_code(&value, "NOSCRIPT"))
        {
            sent.clear();
        }
        if let Some(slot) = self.wanted.get_mut(&self.answered) {
            slot.wake();
            *slot = Slot::Answered(value);
        }
        self.answered += 1;
        if self.sent > self.answered {
            self.silent_since = Instant::now();
        }
    }
}

impl Slot {
    /// False if nobody is waiting to be woken.
    fn wake(&self) -> bool {
        match self {
            Self::Waiting(Some(waker)) => {
                waker.wake_by_ref();
                true
            }
            _ => false,
        }
    }
}

pub struct Reply {
    connection: Rc<Connection>,
    number: u64,
    may_batch: bool,
}

impl Reply {
    /// How many commands were sent on the connection before this one.
    pub fn number(&self) -> u64 {
        self.number
    }
}

impl Future for Reply {
    type Output = StoreResult<Value>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        if std::mem::take(&mut self.may_batch) {
            // Lets the other callers that are ready add their commands to one write.
            context.waker().wake_by_ref();
            return Poll::Pending;
        }
        let mut state = self.connection.0.borrow_mut();
        if let Some(Slot::Answered(value)) = state.wanted.remove(&self.number) {
            return Poll::Ready(Ok(value));
        }
        while let Poll::Ready(value) = state.link.poll_value(context)? {
            if state.answered == self.number {
                state.deliver(Value::Nil);
                return Poll::Ready(Ok(value));
            }
            state.deliver(value);
        }
        let waiting = Slot::Waiting(Some(context.waker().clone()));
        state.wanted.insert(self.number, waiting);
        Poll::Pending
    }
}

impl Drop for Reply {
    fn drop(&mut self) {
        let state = &mut *self.connection.0.borrow_mut();
        state.wanted.remove(&self.number);
        // The socket wakes only whoever polled it last, so the next caller has to take over.
        let _ = state
            .wanted
            .range(state.answered..)
            .any(|(_, next)| next.wake());
    }
}
