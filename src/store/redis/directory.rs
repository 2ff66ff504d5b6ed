//! Knows which server is the primary for a key, by asking Sentinel or Cluster.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::ops::RangeInclusive;
use std::rc::Rc;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::time::{Instant, timeout};

use super::census::Finding;
use super::exchange::Replicas;
use super::link::Server;
use super::node::Node;
use super::{cluster, sentinel};
use crate::store::net::Address;
use crate::store::race::first_success;
use crate::store::{Fault, StoreError, StoreResult};

const HEAD_START: Duration = Duration::from_millis(50);
/// How long a request waits for a new view when it could do with the old one.
const REFRESH_LIMIT: Duration = Duration::from_millis(250);

#[derive(Clone, Debug, PartialEq)]
pub struct Shard {
    pub slots: RangeInclusive<u16>,
    pub primary: Address,
    pub replicas: Replicas,
}

#[derive(Clone)]
pub enum Authority {
    Sentinel {
        name: Rc<str>,
        sentinels: Vec<Rc<Node>>,
    },
    Cluster {
        seeds: Vec<Address>,
    },
}

/// Who answered, and what.
type Lookup = Finding<(Address, Rc<[Shard]>)>;

pub struct Directory {
    authority: Authority,
    /// The settings of every data server but its address.
    template: Server,
    nodes: RefCell<BTreeMap<Address, Rc<Node>>>,
    view: RefCell<Rc<[Shard]>>,
    fresh_until: Cell<Option<Instant>>,
    lookup: RefCell<Option<(Instant, Lookup)>>,
    ask_first: RefCell<Option<Address>>,
}

impl Directory {
    pub fn new(authority: Authority, template: Server) -> Self {
        Self {
            authority,
            template,
            nodes: RefCell::default(),
            view: RefCell::default(),
            fresh_until: Cell::new(None),
            lookup: RefCell::default(),
            ask_first: RefCell::default(),
        }
    }

    pub async fn route(&self, slot: u16) -> StoreResult<(Rc<Node>, Replicas)> {
        if self
            .fresh_until
            .get()
            .is_none_or(|until| Instant::now() >= until)
        {
            // An old view is safe if it demands replicas: a deposed primary cannot produce them.
            if self
                .shard(slot)
                .is_some_and(|shard| shard.replicas.least > 0)
            {
                let _ = timeout(REFRESH_LIMIT, self.refresh()).await;
            } else {
                self.refresh().await?;
            }
            self.fresh_until
                .set(Some(Instant::now() + self.view_life()));
        }
        let Some(shard) = self.shard(slot) else {
            self.doubt(None);
            let cause = format!("no node serves the slot {slot}");
            return Err(StoreError::new(
                Fault::Unavailable,
                &self.template.address,
                cause,
            ));
        };
        Ok((self.node(&shard.primary), shard.replicas))
    }

    /// For a server that a slot is moving to, which may have no slot in the view yet.
    pub fn route_to(&self, primary: &Address) -> (Rc<Node>, Replicas) {
        let view = self.view.borrow();
        let shard = view.iter().find(|shard| shard.primary == *primary);
        (
            self.node(primary),
            shard.map_or(Replicas::ATTACHED, |shard| shard.replicas),
        )
    }

    /// The next request asks again: `better` if given, else not the one that was just wrong.
    pub fn doubt(&self, better: Option<Address>) {
        self.fresh_until.set(None);
        let next = better.or_else(|| self.candidates().into_iter().nth(1));
        *self.ask_first.borrow_mut() = next;
    }

    pub fn reconnect(&self, silent_for: Duration) {
        self.doubt(None);
        self.lookup
            .borrow_mut()
            .take_if(|(started, _)| started.elapsed() >= silent_for);
        self.nodes
            .borrow()
            .values()
            .for_each(|node| node.reconnect(silent_for));
        if let Authority::Sentinel { sentinels, .. } = &self.authority {
            sentinels.iter().for_each(|node| node.reconnect(silent_for));
        }
    }

    /// Tells a Cluster's primaries apart, so that one that is down does not take the others along.
    pub fn shard_id(&self, slot: u16) -> u64 {
        let view = self.view.borrow();
        let primary = view.iter().find(|shard| shard.slots.contains(&slot));
        match (&self.authority, primary) {
            (Authority::Cluster { .. }, Some(shard)) => {
                foldhash::quality::FixedState::default().hash_one(&shard.primary)
            }
            _ => 0,
        }
    }

    /// The lowest slot of each primary, in order.
    pub fn first_slots(&self) -> Vec<u16> {
        let mut shards = self.view.borrow().to_vec();
        shards.sort_by_key(|shard| (shard.primary.clone(), *shard.slots.start()));
        shards.dedup_by_key(|shard| shard.primary.clone());
        let mut slots = Vec::from_iter(shards.iter().map(|shard| *shard.slots.start()));
        slots.sort_unstable();
        slots
    }

    fn view_life(&self) -> Duration {
        // A Cluster node redirects when it is no longer the one to ask; an old primary does not.
        Duration::from_secs(match self.authority {
            Authority::Sentinel { .. } => 1,
            Authority::Cluster { .. } => 5,
        })
    }

    pub fn shard(&self, slot: u16) -> Option<Shard> {
        self.view
            .borrow()
            .iter()
            .find(|shard| shard.slots.contains(&slot))
            .cloned()
    }

    fn node(&self, address: &Address) -> Rc<Node> {
        if let Some(node) = self.nodes.borrow().get(address) {
            return Rc::clone(node);
        }
        let node = Node::new(Server {
            address: address.clone(),
            ..self.template.clone()
        });
        self.nodes
            .borrow_mut()
            .insert(address.clone(), Rc::clone(&node));
        node
    }

    /// Requests that need a view at the same time share one lookup.
    async fn refresh(&self) -> StoreResult<()> {
        self.lookup
            .borrow_mut()
            .take_if(|(started, _)| started.elapsed() >= self.view_life());
        let start = || (Instant::now(), self.look_up());
        let (started, lookup) = self.lookup.borrow_mut().get_or_insert_with(start).clone();
        let outcome = lookup.await;
        self.lookup
            .borrow_mut()
            .take_if(|(current, _)| *current == started);
        let (informant, view) = outcome?;
        let is_in_use = |address: &Address| view.iter().any(|shard| shard.primary == *address);
        self.nodes
            .borrow_mut()
            .retain(|address, _| is_in_use(address) || *address == informant);
        *self.ask_first.borrow_mut() = Some(informant);
        *self.view.borrow_mut() = view;
        Ok(())
    }

    fn look_up(&self) -> Lookup {
        let node = |address: &Address| match &self.authority {
            Authority::Sentinel { sentinels, .. } => {
                sentinels.iter().find(|it| it.address() == address).cloned()
            }
            Authority::Cluster { .. } => Some(self.node(address)),
        };
        let nodes: Vec<_> = self.candidates().iter().filter_map(node).collect();
        let authority = self.authority.clone();
        let lookup = async move {
            let ask = async |node: &Rc<Node>| {
                let shards = match &authority {
                    Authority::Sentinel { name, .. } => vec![sentinel::look_up(node, name).await?],
                    Authority::Cluster { .. } => cluster::look_up(node).await?,
                };
                Ok((node.address().clone(), shards.into()))
            };
            let subject = match authority {
                Authority::Sentinel { .. } => "no Sentinel names the primary",
                Authority::Cluster { .. } => "no Cluster node lists the slots",
            };
            let outcome = first_success(nodes.iter().map(ask), HEAD_START).await;
            outcome.map_err(|failures| StoreError::of_several(subject, &failures))
        };
        lookup.boxed_local().shared()
    }

    /// Whom to ask, in order.
    fn candidates(&self) -> Vec<Address> {
        let first = self.ask_first.borrow().clone();
        let mut all: Vec<_> = match &self.authority {
            Authority::Sentinel { sentinels, .. } => {
                sentinels.iter().map(|it| it.address().clone()).collect()
            }
            Authority::Cluster { seeds } => {
                let view = self.view.borrow();
                let primaries = view.iter().map(|shard| &shard.primary);
                seeds
                    .iter()
                    .chain(primaries)
                    .chain(&first)
                    .cloned()
                    .collect()
            }
        };
        all.sort();
        all.dedup();
        let start = all
            .iter()
            .position(|address| Some(address) == first.as_ref());
        all.rotate_left(start.unwrap_or(0));
        all
    }
}
