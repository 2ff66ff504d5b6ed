//! One Redis server as one thread sees it: a connection for commands and one for wake-ups.

use std::cell::{RefCell, RefMut};
use std::rc::Rc;
use std::time::Duration;

use futures_util::future::poll_fn;
use redis::{Cmd, Value};

use super::connection::Connection;
use super::link::Server;
use super::listener::Listener;
use super::reply;
use super::script::Script;
use crate::store::net::Address;
use crate::store::{Fault, StoreResult};

pub struct Node {
    server: Server,
    connection: RefCell<Option<Rc<Connection>>>,
    listener: RefCell<Option<Listener>>,
}

impl Node {
    pub fn new(server: Server) -> Self {
        Self {
            server,
            connection: RefCell::default(),
            listener: RefCell::default(),
        }
    }

    pub async fn run<T>(
        &self,
        script: &Script,
        call: &Cmd,
        read: impl FnOnce(&Address, Value) -> StoreResult<T>,
    ) -> StoreResult<T> {
        let connection = self.connection();
        let mut value = connection.send(call).await?;
        if reply::has_code(&value, "NOSCRIPT") {
            value = connection.send(&script.with_source(call)).await?;
        }
        // Behind a host name, a new connection may reach the new primary.
        let is_demoted = reply::has_code(&value, "READONLY");
        let result = read(&self.server.address, value);
        if is_demoted
            || result
                .as_ref()
                .is_err_and(|error| error.fault == Fault::Broken)
        {
            self.connection
                .borrow_mut()
                .take_if(|it| Rc::ptr_eq(it, &connection));
            self.stop_listening();
        }
        result
    }

    pub fn reconnect(&self, silent_for: Duration) {
        let mut connection = self.connection.borrow_mut();
        connection.take_if(|it| it.has_been_silent_for(silent_for));
    }

    /// Empty while this thread has no subscription, which tells the queue that it polls.
    pub fn channel(&self) -> String {
        let listener = self.listener.borrow();
        listener
            .as_ref()
            .and_then(Listener::channel)
            .unwrap_or_default()
            .to_owned()
    }

    pub async fn woken(&self, prefix: &str, token: &str) -> bool {
        poll_fn(|context| self.listener(prefix).poll_woken(context, token)).await
    }

    pub fn stop_listening(&self) {
        if let Some(listener) = self.listener.borrow_mut().as_mut() {
            listener.close();
        }
    }

    fn connection(&self) -> Rc<Connection> {
        let mut connection = self.connection.borrow_mut();
        connection.take_if(|it| !it.is_usable());
        Rc::clone(connection.get_or_insert_with(|| Connection::new(self.server.clone())))
    }

    fn listener(&self, prefix: &str) -> RefMut<'_, Listener> {
        RefMut::map(self.listener.borrow_mut(), |listener| {
            listener.take_if(|it| it.should_be_replaced());
            listener.get_or_insert_with(|| Listener::new(self.server.clone(), prefix))
        })
    }
}
