//! One Redis server as one thread sees it: a connection for commands and one for wake-ups.

use std::cell::{RefCell, RefMut};
use std::rc::Rc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{Shared, WeakShared, poll_fn};
use redis::{Cmd, FromRedisValue};

use super::census::{Census, Finding, Run};
use super::connection::{Connection, Reply};
use super::link::Server;
use super::listener::Listener;
use super::reply;
use crate::store::net::Address;
use crate::store::{StoreResult, Wake};

pub struct Node {
    server: Server,
    line: RefCell<Option<Rc<Line>>>,
    listener: RefCell<Option<Listener>>,
}

/// A connection, and what is known through it.
pub struct Line {
    pub connection: Rc<Connection>,
    pub census: Census,
    pub run: RefCell<Option<Finding<Run>>>,
    /// The latest WAIT: its number, how many replicas it asked for, and its reply.
    last_wait: RefCell<Option<(u64, u32, WeakShared<Reply>)>>,
}

impl Line {
    /// A WAIT that was sent after the command with this number. Each one stalls the connection
    /// for a round trip to the replicas, so concurrent requests share it.
    pub fn wait_after(&self, command: u64, needed: u32, limit: Duration) -> Shared<Reply> {
        let mut last = self.last_wait.borrow_mut();
        let fitting = last.as_ref().filter(|it| it.0 > command && it.1 == needed);
        fitting.and_then(|it| it.2.upgrade()).unwrap_or_else(|| {
            let limit = limit.as_millis().max(1) as u64;
            let reply = self
                .connection
                .send(redis::cmd("WAIT").arg((needed, limit)));
            let (number, reply) = (reply.number(), reply.shared());
            *last = reply.downgrade().map(|weak| (number, needed, weak));
            reply
        })
    }
}

impl Node {
    pub fn new(server: Server) -> Rc<Self> {
        Rc::new(Self {
            server,
            line: RefCell::default(),
            listener: RefCell::default(),
        })
    }

    pub fn address(&self) -> &Address {
        &self.server.address
    }

    pub fn line(&self) -> Rc<Line> {
        let mut line = self.line.borrow_mut();
        line.take_if(|it| !it.connection.is_usable() || it.census.needs_new_connection());
        Rc::clone(line.get_or_insert_with(|| {
            Rc::new(Line {
                connection: Connection::new(self.server.clone()),
                census: Census::default(),
                run: RefCell::default(),
                last_wait: RefCell::default(),
            })
        }))
    }

    /// The command is on its way before the result is awaited.
    pub fn query<T: FromRedisValue>(
        &self,
        command: &Cmd,
    ) -> impl Future<Output = StoreResult<T>> + use<'_, T> {
        let answer = self.line().connection.send(command);
        async { reply::read(self.address(), answer.await?) }
    }

    /// Behind a host name, new connections may reach another server.
    pub fn hang_up(&self, line: &Rc<Line>) {
        self.line.borrow_mut().take_if(|it| Rc::ptr_eq(it, line));
        self.stop_listening();
    }

    pub fn reconnect(&self, silent_for: Duration) {
        self.line
            .borrow_mut()
            .take_if(|it| it.connection.has_been_silent_for(silent_for));
    }

    /// None while this thread has no subscription, which tells the queue that it polls.
    pub fn channel(&self) -> Option<String> {
        self.listener.borrow().as_ref()?.channel().map(String::from)
    }

    pub async fn woken(&self, prefix: &str, token: &str) -> Wake {
        poll_fn(|context| self.listener(prefix).poll_woken(context, token)).await
    }

    pub fn stop_listening(&self) {
        if let Some(listener) = self.listener.borrow_mut().as_mut() {
            listener.close();
        }
    }

    fn listener(&self, prefix: &str) -> RefMut<'_, Listener> {
        RefMut::map(self.listener.borrow_mut(), |listener| {
            listener.take_if(|it| it.should_be_replaced());
            listener.get_or_insert_with(|| Listener::new(self.server.clone(), prefix))
        })
    }
}
