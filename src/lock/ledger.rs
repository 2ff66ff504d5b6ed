//! Who in this request holds what, and how many times.

use std::sync::Arc;

use foldhash::HashMap;
use uuid::Uuid;

use super::error::LockError;
use super::hold::Hold;
use super::watchdog::Appointment;
use crate::store::Name;

/// Each level costs 2 KB of C stack, of which a Fiber has 2 MB and PHP 8.2 checks none.
const DEEPEST_NESTING: u64 = 512;

/// Unique among living Fibers only, so `end_fiber` must be called before one is reused.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct FiberId(pub usize);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// From `synchronized()`, which alone may release it.
    Section,
    /// From `acquire()`.
    Manual,
}

pub struct Entry {
    pub hold: Arc<Hold>,
    pub appointment: Option<Appointment>,
    pub depth: u64,
    sections: u64,
}

struct Owner {
    /// The request's UUID and the Fiber's number.
    id: String,
    entries: HashMap<Name, Entry>,
    sections: u64,
}

#[derive(Default)]
pub struct Ledger {
    request: Option<Uuid>,
    serial: u64,
    fibers_seen: u64,
    owners: HashMap<FiberId, Owner>,
    /// The latest hold on each name, whichever Fiber owns it.
    latest: HashMap<Name, Arc<Hold>>,
}

impl Ledger {
    pub fn request(&self) -> Option<Uuid> {
        self.request
    }

    pub fn new_token(&mut self, fiber: FiberId, process: &str) -> String {
        self.serial += 1;
        let serial = self.serial;
        format!("{}:{serial} {process}", self.owner(fiber).id)
    }

    pub fn entry(&self, fiber: FiberId, name: &Name) -> Option<&Entry> {
        self.owners.get(&fiber)?.entries.get(name)
    }

    pub fn is_held_by_any_fiber(&self, name: &Name) -> bool {
        self.latest
            .get(name)
            .is_some_and(|hold| hold.valid_until().is_ok())
    }

    pub fn holds_token(&self, token: &str) -> bool {
        let is_ours = |request: Uuid| token.get(..32).map(Uuid::try_parse) == Some(Ok(request));
        let matches = |hold: &Arc<Hold>| hold.claim.token == token && hold.valid_until().is_ok();
        self.request.is_some_and(is_ours) && self.latest.values().any(matches)
    }

    pub fn check_nesting(&self, fiber: FiberId, purpose: Purpose) -> Result<(), LockError> {
        let sections = self.owners.get(&fiber).map_or(0, |owner| owner.sections);
        if purpose == Purpose::Section && sections >= DEEPEST_NESTING {
            return Err(LockError::NestedTooDeep(DEEPEST_NESTING));
        }
        Ok(())
    }

    /// Counts one more entry into `hold`. The first one brings its appointment.
    pub fn enter(
        &mut self,
        fiber: FiberId,
        hold: &Arc<Hold>,
        purpose: Purpose,
        appointment: Option<Appointment>,
    ) {
        let name = &hold.claim.name;
        self.latest.insert(name.clone(), Arc::clone(hold));
        let owner = self.owner(fiber);
        let entry = owner.entries.entry(name.clone()).or_insert_with(|| Entry {
            hold: Arc::clone(hold),
            appointment,
            depth: 0,
            sections: 0,
        });
        let sections = u64::from(purpose == Purpose::Section);
        entry.depth += 1;
        entry.sections += sections;
        owner.sections += sections;
    }

    /// Counts one exit, and returns the entry as it then is. At depth 0 it has been removed.
    pub fn exit(
        &mut self,
        fiber: FiberId,
        name: &Name,
        purpose: Purpose,
    ) -> Result<Entry, LockError> {
        let owner = self.owners.get_mut(&fiber).ok_or(LockError::NotHeld)?;
        let entry = owner.entries.get_mut(name).ok_or(LockError::NotHeld)?;
        match purpose {
            Purpose::Manual if entry.depth == entry.sections => {
                return Err(LockError::HeldBySection);
            }
            Purpose::Manual => {}
            Purpose::Section => {
                entry.sections -= 1;
                owner.sections -= 1;
            }
        }
        entry.depth -= 1;
        let entry = Entry {
            hold: Arc::clone(&entry.hold),
            ..*entry
        };
        if entry.depth == 0 {
            owner.entries.remove(name);
            self.forget(&entry.hold);
        }
        Ok(entry)
    }

    pub fn end_fiber(&mut self, fiber: FiberId) -> Vec<Entry> {
        let owner = self.owners.remove(&fiber).into_iter();
        let entries: Vec<_> = owner
            .flat_map(|owner| owner.entries.into_values())
            .collect();
        entries.iter().for_each(|entry| self.forget(&entry.hold));
        entries
    }

    /// Whoever locks next is a new owner.
    pub fn end_request(&mut self) -> Vec<Entry> {
        let owners = std::mem::take(self).owners.into_values();
        owners
            .flat_map(|owner| owner.entries.into_values())
            .collect()
    }

    fn owner(&mut self, fiber: FiberId) -> &mut Owner {
        self.owners.entry(fiber).or_insert_with(|| {
            let request = self.request.get_or_insert_with(Uuid::new_v4);
            self.fibers_seen += 1;
            Owner {
                id: format!("{}:{}", request.simple(), self.fibers_seen),
                entries: HashMap::default(),
                sections: 0,
            }
        })
    }

    fn forget(&mut self, hold: &Arc<Hold>) {
        if let Some((name, later)) = self.latest.remove_entry(&hold.claim.name)
            && !Arc::ptr_eq(&later, hold)
        {
            self.latest.insert(name, later);
        }
    }
}
