//! One key's holders and waiters, and the rules between them. Times are microseconds since 1970.

use std::time::{Duration, SystemTime};

use super::bell;
use crate::store::{Answer, Busy, Claim, Mode, Place, Renewal};

const HEADER: &str = "distlock 1 ";
/// How long a waiter whose turn has come has to take it.
const TURN: u64 = 1_000_000;

pub struct Record {
    pub holders: Vec<Holder>,
    /// In the order of their tickets.
    pub waiters: Vec<Waiter>,
    pub last_fence: u64,
    now: u64,
    /// A lease was made that may end before the first waiter next asks.
    has_news: bool,
}

pub struct Holder {
    pub token: String,
    pub mode: Mode,
    pub deadline: u64,
    pub depth: u64,
    pub fence: u64,
}

pub struct Waiter {
    token: String,
    mode: Mode,
    deadline: u64,
    ticket: u64,
    bell: String,
}

impl Record {
    /// Leaves out what has expired. None if the text is not a record.
    pub fn read(text: &str, last_fence: u64) -> Option<Self> {
        let since_1970 = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let mut record = Self {
            holders: Vec::new(),
            waiters: Vec::new(),
            last_fence,
            now: since_1970.as_micros() as u64,
            has_news: false,
        };
        let mut lines = text.lines();
        lines.next().unwrap_or(HEADER).strip_prefix(HEADER)?;
        for line in lines {
            let words: Vec<_> = line.splitn(6, ' ').collect();
            let [kind, deadline, mode, number, word, token] = words[..] else {
                return None;
            };
            let (deadline, number) = (deadline.parse().ok()?, number.parse().ok()?);
            let (token, mode) = (token.into(), Mode::of_capacity(mode.parse().ok()));
            match kind {
                "holder" | "waiter" if deadline <= record.now => {}
                "holder" => record.holders.push(Holder {
                    token,
                    mode,
                    deadline,
                    depth: number,
                    fence: word.parse().ok()?,
                }),
                "waiter" => record.waiters.push(Waiter {
                    token,
                    mode,
                    deadline,
                    ticket: number,
                    bell: word.into(),
                }),
                _ => return None,
            }
        }
        Some(record)
    }

    pub fn shown_key(text: &str) -> Option<&str> {
        text.lines().next()?.strip_prefix(HEADER)
    }

    /// Empty if nobody holds the key or waits for it.
    pub fn write(&self, shown_key: &str) -> String {
        let word = |mode: Mode| mode.capacity().map_or("x".into(), |it| it.to_string());
        let holders = self.holders.iter().map(|it| {
            let Holder {
                token,
                deadline,
                depth,
                fence,
                ..
            } = it;
            format!(
                "holder {deadline} {} {depth} {fence} {token}\n",
                word(it.mode)
            )
        });
        let waiters = self.waiters.iter().map(|it| {
            let Waiter {
                token,
                deadline,
                ticket,
                bell,
                ..
            } = it;
            format!(
                "waiter {deadline} {} {ticket} {bell} {token}\n",
                word(it.mode)
            )
        });
        match String::from_iter(holders.chain(waiters)) {
            lines if lines.is_empty() => lines,
            lines => format!("{HEADER}{shown_key}\n{lines}"),
        }
    }

    pub fn acquire(&mut self, claim: &Claim, place: Option<Place>, bell: &str) -> Answer {
        self.call_waiters();
        self.waiters.retain(|waiter| waiter.token != claim.token);
        let last_ticket = self.waiters.last().map_or(0, |waiter| waiter.ticket);
        let ticket = place.map(|place| place.ticket).filter(|ticket| *ticket > 0);
        let ticket = ticket.unwrap_or(self.now.max(last_ticket + 1));
        let position = self.waiters.partition_point(|it| it.ticket < ticket);

        if !self.renew(&claim.token, Renewal::lasting(claim.lease))
            && self.admits(claim.mode, position)
        {
            let fence = self.next_fence();
            self.grant(claim, fence);
        }
        if let Some(index) = self.holder(&claim.token) {
            return Answer::Granted {
                fence: self.holders[index].fence.into(),
                server: None,
                kept_until: None,
            };
        }
        let first_waiter = self.waiters[..position].first();
        let deadlines = self.holders.iter().map(|holder| holder.deadline);
        let first_end = deadlines.chain(first_waiter.map(|it| it.deadline)).min();
        let busy = Busy {
            holder: self.holders.first().map(|holder| holder.token.clone()),
            expires_in: first_end.map(|end| self.time_until(end)),
            ticket,
            ..Busy::default()
        };
        if let Some(place) = place {
            let waiter = Waiter {
                token: claim.token.clone(),
                mode: claim.mode,
                deadline: self.after(place.life),
                ticket,
                bell: bell.into(),
            };
            self.waiters.insert(position, waiter);
        }
        Answer::Busy(busy)
    }

    pub fn renew(&mut self, token: &str, renewal: Renewal) -> bool {
        let deadline = self.after(renewal.lease);
        let index = self.holder(token).inspect(|index| {
            let holder = &mut self.holders[*index];
            holder.deadline = holder.deadline.max(deadline);
            holder.depth = renewal.depth.unwrap_or(holder.depth);
        });
        index.is_some()
    }

    pub fn release(&mut self, token: &str) -> bool {
        self.waiters.retain(|waiter| waiter.token != token);
        let index = self.holder(token);
        index.map(|index| self.holders.remove(index)).is_some()
    }

    pub fn transfer(&mut self, token: &str, heir: &Claim) -> bool {
        let is_shared = self.holders.len() > 1;
        let Some(index) = self
            .holder(token)
            .filter(|_| !is_shared || heir.mode != Mode::Exclusive)
        else {
            return false;
        };
        let Holder { mode, fence, .. } = self.holders.remove(index);
        let fence = if mode == heir.mode {
            fence
        } else {
            self.next_fence()
        };
        self.grant(heir, fence);
        true
    }

    /// Wakes each waiter whose turn has come, and drops the dead ones that hold others up.
    pub fn call_waiters(&mut self) {
        let (mut position, turn_ends) = (0, self.now + TURN);
        while let Some(waiter) = self.waiters.get(position) {
            let has_turn = self.admits(waiter.mode, position);
            if !bell::reach(&waiter.bell, has_turn || self.has_news) {
                self.waiters.remove(position);
            } else if has_turn {
                self.waiters[position].deadline = waiter.deadline.min(turn_ends);
                position += 1;
            } else {
                break;
            }
        }
    }

    pub fn time_until(&self, deadline: u64) -> Duration {
        Duration::from_micros(deadline.saturating_sub(self.now))
    }

    /// Those ahead in the queue count as holders, so that nobody passes them.
    fn admits(&self, mode: Mode, position: usize) -> bool {
        let ahead = self.waiters[..position].iter().map(|waiter| waiter.mode);
        mode.fits_beside(self.holders.iter().map(|holder| holder.mode).chain(ahead))
    }

    fn grant(&mut self, claim: &Claim, fence: u64) {
        self.has_news = claim.lease < Duration::from_micros(TURN);
        self.holders.push(Holder {
            token: claim.token.clone(),
            mode: claim.mode,
            deadline: self.after(claim.lease),
            depth: 1,
            fence,
        });
    }

    /// The clock carries the fence over a directory that was emptied.
    fn next_fence(&mut self) -> u64 {
        self.last_fence = self.now.max(self.last_fence.saturating_add(1));
        self.last_fence
    }

    fn holder(&self, token: &str) -> Option<usize> {
        self.holders.iter().position(|holder| holder.token == token)
    }

    fn after(&self, duration: Duration) -> u64 {
        self.now + duration.as_micros() as u64
    }
}
