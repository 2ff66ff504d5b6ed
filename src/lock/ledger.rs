//! Who in this request holds what, and how many times.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use foldhash::HashMap;
use smallvec::SmallVec;
use uuid::Uuid;

use super::error::LockError;
use super::hold::Hold;
use super::watchdog::Appointment;
use crate::store::{Claim, Mode, Name};

/// Each level costs 2 KB of C stack, of which a Fiber has 2 MB and PHP 8.2 checks none.
const DEEPEST_NESTING: u64 = 512;

/// The latest checkpoint. It outlives ledgers, so that one stays good through a reset or a fork.
static CHECKPOINT: AtomicU64 = AtomicU64::new(0);

pub fn checkpoint() -> u64 {
    CHECKPOINT.fetch_add(1, Ordering::Relaxed) + 1
}

/// Unique among living Fibers only, so `end_fiber` must be called before one is reused.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct FiberId(pub usize);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// From `synchronized()`, which alone may release it.
    Section,
    /// From `acquire()` of a lock in this mode, whose `release()` alone undoes it.
    Manual(Mode),
}

pub struct Entry {
    pub hold: Arc<Hold>,
    pub appointment: Option<Appointment>,
    pub depth: u64,
    fiber: FiberId,
    /// The latest one when the hold began.
    checkpoint: u64,
    /// Calls of `acquire()`: in the hold's own mode, and as a reader inside an exclusive hold.
    manual: [u64; 2],
}

impl Entry {
    fn manual_index(&self, mode: Mode) -> usize {
        usize::from(!mode.is_like(self.hold.claim.mode))
    }
}

struct Owner {
    /// The request's UUID and the Fiber's number.
    id: String,
    entries: usize,
    sections: u64,
}

#[derive(Default)]
pub struct Ledger {
    request: Option<Uuid>,
    serial: u64,
    fibers_seen: u64,
    owners: HashMap<FiberId, Owner>,
    /// Oldest first. There are several for shares, and where a lost hold has yet to be released.
    entries: HashMap<Name, SmallVec<Entry, 1>>,
}

impl Ledger {
    pub fn request(&self) -> Option<Uuid> {
        self.request
    }

    pub fn new_token(&mut self, fiber: FiberId, signature: &str) -> String {
        self.serial += 1;
        let serial = self.serial;
        format!("{}:{serial} {signature}", self.owner(fiber).id)
    }

    /// The Fiber's holds that count as this lock, latest first: those in its mode, and then for a
    /// reader an exclusive one.
    pub fn entries(&self, fiber: FiberId, name: &Name, mode: Mode) -> impl Iterator<Item = &Entry> {
        let all = self.on(name);
        let in_mode = move |mode: Mode| {
            let is_it = move |it: &&Entry| it.fiber == fiber && it.hold.claim.mode.is_like(mode);
            all.iter().rev().filter(is_it)
        };
        in_mode(mode).chain(in_mode(Mode::Exclusive).filter(move |_| mode == Mode::Shared))
    }

    /// The hold that `release()` would leave.
    pub fn acquired(
        &self,
        fiber: FiberId,
        name: &Name,
        mode: Mode,
    ) -> Result<&Arc<Hold>, LockError> {
        let mut refusal = LockError::NotHeld;
        for entry in self.entries(fiber, name, mode) {
            if entry.manual[entry.manual_index(mode)] > 0 {
                return Ok(&entry.hold);
            } else if entry.depth > entry.manual.iter().sum() {
                refusal = LockError::HeldBySection;
            }
        }
        Err(refusal)
    }

    /// Refuses a wait that only this thread could end.
    pub fn check_deadlock(&self, fiber: FiberId, name: &Name, mode: Mode) -> Result<(), LockError> {
        let good = || {
            self.on(name)
                .iter()
                .filter(|it| it.hold.valid_until().is_ok())
        };
        if mode.fits_beside(good().map(|entry| entry.hold.claim.mode)) {
            Ok(())
        } else if good().all(|entry| entry.fiber != fiber) {
            Err(LockError::HeldByAnotherFiber)
        } else if good().all(|entry| entry.hold.claim.mode.is_like(mode)) {
            Err(LockError::HoldsEveryPermit)
        } else {
            Err(LockError::HeldInAnotherMode)
        }
    }

    /// Refuses to wait where the store's answer shows that this thread is in the claim's way.
    pub fn check_refusal(&self, claim: &Claim, holder: &str) -> Result<(), LockError> {
        let is_good = |hold: &Hold| hold.valid_until().is_ok();
        // Beside this thread's readers, only a writer that waits for them keeps a reader out.
        if claim.mode == Mode::Shared && self.on(&claim.name).iter().any(|it| is_good(&it.hold)) {
            return Err(LockError::HeldByAnotherFiber);
        }
        match self.find(holder) {
            Some(own) if is_good(own) && !claim.mode.fits_beside([own.claim.mode]) => {
                Err(LockError::HeldUnderAnotherDsn)
            }
            _ => Ok(()),
        }
    }

    /// The hold that a store knows by this token.
    pub fn find(&self, token: &str) -> Option<&Arc<Hold>> {
        let request = Uuid::try_parse(token.get(..32)?).ok();
        self.request.filter(|own| Some(*own) == request)?;
        let mut holds = self.entries.values().flatten().map(|entry| &entry.hold);
        holds.find(|hold| hold.claim.token == token)
    }

    pub fn check_nesting(&self, fiber: FiberId) -> Result<(), LockError> {
        match self.owners.get(&fiber).map_or(0, |owner| owner.sections) {
            DEEPEST_NESTING.. => Err(LockError::NestedTooDeep(DEEPEST_NESTING)),
            _ => Ok(()),
        }
    }

    pub fn count_section(&mut self, fiber: FiberId, step: i64) {
        let owner = self.owner(fiber);
        owner.sections = owner.sections.saturating_add_signed(step);
    }

    /// Counts one more entry into `hold`. The first one brings its appointment.
    pub fn enter(
        &mut self,
        fiber: FiberId,
        hold: &Arc<Hold>,
        purpose: Purpose,
        appointment: Option<Appointment>,
    ) {
        let entries = self.entries.entry(hold.claim.name.clone()).or_default();
        let index = position(entries, hold).unwrap_or_else(|| {
            entries.push(Entry {
                hold: Arc::clone(hold),
                appointment,
                depth: 0,
                fiber,
                checkpoint: CHECKPOINT.load(Ordering::Relaxed),
                manual: [0; 2],
            });
            self.owners.entry(fiber).and_modify(|it| it.entries += 1);
            entries.len() - 1
        });
        let entry = &mut entries[index];
        entry.depth += 1;
        if let Purpose::Manual(mode) = purpose {
            entry.manual[entry.manual_index(mode)] += 1;
            hold.set_manual(true);
        }
    }

    /// Counts one exit, and returns the entry as it then is: at depth 0 it has been removed.
    /// None after a reset.
    pub fn exit(&mut self, hold: &Arc<Hold>, purpose: Purpose) -> Option<Entry> {
        let entries = self.entries.get_mut(&hold.claim.name)?;
        let index = position(entries, hold)?;
        let entry = &mut entries[index];
        entry.depth -= 1;
        if let Purpose::Manual(mode) = purpose {
            let manual = &mut entry.manual[entry.manual_index(mode)];
            *manual = manual.saturating_sub(1);
            hold.set_manual(entry.manual != [0; 2]);
        }
        if entry.depth > 0 {
            let hold = Arc::clone(hold);
            return Some(Entry { hold, ..*entry });
        }
        let entry = entries.remove(index);
        if entries.is_empty() {
            self.entries.remove(&hold.claim.name);
        }
        self.owners
            .entry(entry.fiber)
            .and_modify(|it| it.entries -= 1);
        Some(entry)
    }

    pub fn end_fiber(&mut self, fiber: FiberId) -> Vec<Entry> {
        match self.owners.remove(&fiber) {
            Some(Owner { entries: 1.., .. }) => self.remove_all(|it| it.fiber == fiber),
            _ => Vec::new(),
        }
    }

    /// Ends the holds that the Fiber began since the checkpoint, but none that a section runs under.
    pub fn end_job(&mut self, fiber: FiberId, since: u64) -> Vec<Entry> {
        let ended = self.remove_all(|it| {
            it.fiber == fiber && it.checkpoint >= since && it.depth == it.manual.iter().sum::<u64>()
        });
        self.owners
            .entry(fiber)
            .and_modify(|it| it.entries -= ended.len());
        if self.entries.is_empty() {
            *self = Self::default();
        }
        ended
    }

    /// Whoever locks next is a new owner.
    pub fn end_request(&mut self) -> Vec<Entry> {
        let entries = std::mem::take(self).entries;
        entries.into_values().flatten().collect()
    }

    fn remove_all(&mut self, is_ended: impl Fn(&Entry) -> bool) -> Vec<Entry> {
        let mut ended = Vec::new();
        self.entries.retain(|_, entries| {
            while let Some(index) = entries.iter().position(&is_ended) {
                ended.push(entries.remove(index));
            }
            !entries.is_empty()
        });
        ended
    }

    fn on(&self, name: &Name) -> &[Entry] {
        self.entries.get(name).map_or(&[], |entries| entries)
    }

    fn owner(&mut self, fiber: FiberId) -> &mut Owner {
        self.owners.entry(fiber).or_insert_with(|| {
            let request = self.request.get_or_insert_with(Uuid::new_v4);
            self.fibers_seen += 1;
            Owner {
                id: format!("{}:{}", request.simple(), self.fibers_seen),
                entries: 0,
                sections: 0,
            }
        })
    }
}

fn position(entries: &[Entry], hold: &Arc<Hold>) -> Option<usize> {
    entries.iter().rposition(|it| Arc::ptr_eq(&it.hold, hold))
}
