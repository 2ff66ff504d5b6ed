//! A claim that has, or may have, a node: how long it lasts, and its watch on the node before it.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Mutex, Notify};
use tokio::task::{AbortHandle, spawn_local};
use tokio::time::Instant;
use zookeeper_client::Error;

use super::bid::Bid;
use super::layout::Paths;
use super::link::Link;
use super::session::Session;

pub struct Tenant {
    pub paths: Paths,
    pub session: Rc<Session>,
    _reservation: Rc<()>,
    pub bid: Mutex<Bid>,
    /// When its lease or its place runs out.
    pub ends_at: Cell<Instant>,
    pub ended: Notify,
    pub renewals: Cell<u64>,
    pub releaser: Cell<Option<usize>>,
    /// The predecessor that is watched, and the task that does so.
    watch: RefCell<Option<(String, AbortHandle)>>,
    pub news: Arc<Notify>,
}

impl Tenant {
    pub fn new(paths: Paths, session: Rc<Session>, bid: Bid, life: Duration) -> Self {
        Self {
            paths,
            _reservation: session.reserve(),
            session,
            bid: Mutex::new(bid),
            ends_at: Cell::new(Instant::now() + life),
            ended: Notify::new(),
            renewals: Cell::new(0),
            releaser: Cell::new(None),
            watch: RefCell::new(None),
            news: Arc::default(),
        }
    }

    pub fn last(&self, life: Duration) {
        self.ends_at.update(|end| end.max(Instant::now() + life));
    }

    pub fn end(&self) {
        self.ends_at.set(Instant::now());
        self.ended.notify_one();
    }

    pub fn watch(&self, predecessor: Option<String>, link: &Rc<Link>) {
        if let Some((watched, task)) = &*self.watch.borrow()
            && predecessor.as_ref() == Some(watched)
            && !task.is_finished()
        {
            return;
        }
        self.stop_watching();
        let Some(predecessor) = predecessor else {
            return;
        };
        let (link, news) = (Rc::clone(link), Arc::clone(&self.news));
        let path = predecessor.clone();
        let task = spawn_local(async move {
            match link.read(link.client.get_and_watch_data(&path)).await {
                Ok((_, _, watcher)) => tokio::select! {
                    _ = watcher.changed() => {}
                    () = link.broken() => {}
                },
                // Left to the waiter's heartbeat, since asking again would change nothing.
                Err(Error::NoAuth) => return,
                Err(_) => {}
            }
            news.notify_one();
        });
        self.watch.replace(Some((predecessor, task.abort_handle())));
    }

    pub fn stop_watching(&self) {
        self.watch.take().inspect(|(_, task)| task.abort());
    }
}
