//! etcd's leases. Each serves one claim at a time, and then waits for the next.
//!
//! So a free key costs no grant, and yet no keep-alive for one claim can prolong what another has
//! left behind.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

use super::link::Link;
use crate::store::StoreResult;

const MOST_SPARES: usize = 1024;
/// A longer lease would stay in etcd long after this process.
const LONGEST_SPARE: i64 = 3600;

#[derive(Clone, Copy)]
pub struct Lease {
    pub id: i64,
    /// As it was asked for. etcd may have granted more.
    pub ttl: i64,
    /// It is sure to last until then.
    pub until: Instant,
}

pub fn whole_seconds(time: Duration) -> i64 {
    (time.as_secs_f64().ceil() as i64).max(1)
}

impl Lease {
    pub async fn grant(link: &Link, ttl: i64) -> StoreResult<Self> {
        let sent = Instant::now();
        let reply = link.grant(ttl).await?;
        Ok(Self {
            id: reply.id,
            ttl,
            until: sent + reply.life(),
        })
    }

    pub fn is_alive(&self) -> bool {
        self.until > Instant::now()
    }

    /// Whether so little of it is gone that a new hold can do without a keep-alive.
    pub fn is_fresh(&self) -> bool {
        self.until.duration_since(Instant::now()).as_secs_f64() >= 0.99 * self.ttl as f64
    }

    pub fn is_worth_keeping(&self) -> bool {
        self.ttl <= LONGEST_SPARE
    }
}

#[derive(Default)]
pub struct Spares(Mutex<Vec<Lease>>);

impl Spares {
    pub fn take(&self, ttl: i64) -> Option<Lease> {
        let mut spares = self.0.lock();
        let index = spares.iter().rposition(|lease| lease.ttl == ttl)?;
        Some(spares.remove(index)).filter(Lease::is_alive)
    }

    pub fn add(&self, leases: impl IntoIterator<Item = Lease>) {
        let mut spares = self.0.lock();
        spares.extend(leases);
        if spares.len() > MOST_SPARES {
            spares.drain(..MOST_SPARES / 2);
        }
    }
}
