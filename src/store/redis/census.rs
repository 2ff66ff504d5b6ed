//! What a connection learns about its server, by questions that ride along with other requests
//! and so cost no round trip.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{LocalBoxFuture, Shared};
use redis::{InfoDict, Value};
use tokio::time::Instant;

use super::connection::Connection;
use super::reply;
use crate::store::net::Address;
use crate::store::{Fault, StoreError, StoreResult};

const RECOUNT_AFTER: Duration = Duration::from_secs(1);
/// Where ROLE is refused, only a new connection can count.
const RECONNECT_AFTER: Duration = Duration::from_secs(10);

/// Shared, since the caller that asked may be gone before the answer comes.
pub type Finding<T> = Shared<LocalBoxFuture<'static, StoreResult<T>>>;

#[derive(Clone)]
pub struct Count {
    /// An error where the server refuses WAIT.
    pub replicas: StoreResult<u32>,
    can_recount: bool,
}

#[derive(Default)]
pub struct Census(RefCell<Option<(Instant, Finding<Count>)>>);

impl Census {
    /// Must be called before the connection's first script: after a write, `WAIT 0 0` counts only
    /// the replicas that have caught up.
    pub fn count(&self, connection: &Rc<Connection>, address: &Address) -> Finding<Count> {
        let mut census = self.0.borrow_mut();
        let last = match &*census {
            None => None,
            Some((at, finding)) => match finding.peek() {
                Some(Ok(last)) if last.can_recount && at.elapsed() >= RECOUNT_AFTER => {
                    Some(last.clone())
                }
                _ => return finding.clone(),
            },
        };
        let finding = match last {
            None => first_count(connection, address.clone()).boxed_local(),
            Some(last) => recount(connection, address.clone(), last).boxed_local(),
        };
        census.insert((Instant::now(), finding.shared())).1.clone()
    }

    pub fn needs_new_connection(&self) -> bool {
        self.0
            .borrow()
            .as_ref()
            .is_some_and(|(at, finding)| match finding.peek() {
                Some(Ok(count)) => {
                    count.replicas.is_ok() && !count.can_recount && at.elapsed() >= RECONNECT_AFTER
                }
                outcome => outcome.is_some(),
            })
    }
}

fn first_count(
    connection: &Rc<Connection>,
    address: Address,
) -> impl Future<Output = StoreResult<Count>> + use<> {
    connection
        .send(redis::cmd("WAIT").arg((0, 0)))
        .map(move |value| match reply::read(&address, value?) {
            Err(error) if error.fault != Fault::Refused => Err(error),
            replicas => Ok(Count {
                can_recount: replicas.is_ok(),
                replicas,
            }),
        })
}

fn recount(
    connection: &Rc<Connection>,
    address: Address,
    last: Count,
) -> impl Future<Output = StoreResult<Count>> + use<> {
    connection.send(&redis::cmd("ROLE")).map(move |value| {
        Ok(
            match reply::read::<(Value, Value, Vec<Value>)>(&address, value?) {
                Ok((_, _, replicas)) => Count {
                    replicas: Ok(replicas.len() as u32),
                    ..last
                },
                Err(_) => Count {
                    can_recount: false,
                    ..last
                },
            },
        )
    })
}

/// Which run of which server a connection leads to.
#[derive(Clone)]
pub struct Run {
    pub id: Rc<str>,
    seen: Instant,
    least_uptime_then: Duration,
}

impl Run {
    pub fn ask(connection: &Rc<Connection>, address: Address) -> Finding<Self> {
        let answer = connection.send(redis::cmd("INFO").arg("server"));
        let read = move |value: StoreResult<Value>| {
            let info: InfoDict = reply::read(&address, value?)
                .map_err(|error| error.explained("Redlock needs INFO to see restarts"))?;
            let (id, seconds) = (
                info.get::<String>("run_id"),
                info.get::<u32>("uptime_in_seconds"),
            );
            let (id, seconds) = id.zip(seconds).ok_or_else(|| reply::unexpected(&address))?;
            // The uptime is the difference of two times in whole seconds.
            let fraction = info.get::<u64>("server_time_usec").unwrap_or(0) % 1_000_000;
            let uptime = Duration::from_secs(seconds.into()) + Duration::from_micros(fraction);
            Ok(Self {
                id: id.into(),
                seen: Instant::now(),
                least_uptime_then: uptime.saturating_sub(Duration::from_secs(1)),
            })
        };
        answer.map(read).boxed_local().shared()
    }

    /// A server that restarted has forgotten grants, which may be good for up to `max_ttl`.
    pub fn check_may_vote(
        &self,
        address: &Address,
        asked: Instant,
        max_ttl: Duration,
    ) -> StoreResult<()> {
        if self.least_uptime_then + asked.saturating_duration_since(self.seen) >= max_ttl {
            return Ok(());
        }
        let seconds = max_ttl.as_secs_f64();
        let cause =
            format!("it started less than max_ttl ({seconds} s) ago, and does not vote yet");
        Err(StoreError::new(Fault::Refused, address, cause))
    }
}
