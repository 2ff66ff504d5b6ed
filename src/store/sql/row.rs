//! What `Statements::look` selects.

use std::time::Duration;

use super::dialect::{Failure, Reply};
use super::statements::mark;
use crate::store::{Holder, Mode};

pub struct Row {
    pub now: u64,
    pub waiters: u64,
    pub holder: Option<Holder>,
    pub receipts: String,
    withdrawn: String,
}

impl Row {
    pub fn read(reply: &Reply) -> Result<Self, Failure> {
        let (number, text) = (|at| reply.number(0, at), |at| reply.text(0, at));
        if number(0)? == 0 {
            return Err(Failure::read_only());
        }
        let (now, token) = (number(1)?, text(3)?);
        let holder = match !token.is_empty() && number(4)? > now {
            true => Some(Holder {
                token: token.into(),
                time_left: Some(Duration::from_micros(number(4)? - now)),
                depth: number(5)?,
                fence: Some(number(6)?),
                mode: Mode::Exclusive,
            }),
            false => None,
        };
        Ok(Self {
            now,
            waiters: number(2)?,
            holder,
            receipts: text(7)?.into(),
            withdrawn: text(8)?.into(),
        })
    }

    pub fn has_withdrawn(&self, token: &str) -> bool {
        self.withdrawn.contains(&mark(token))
    }
}
