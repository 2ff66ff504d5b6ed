//! The members of a quorum, and what they can do together.

use std::fmt;
use std::rc::Rc;
use std::time::Duration;

use super::Quorum;
use crate::store::{Store, dsn};

pub const NESTED: &str = "it is a quorum itself; list its servers instead";

pub struct Config {
    members: Vec<Box<dyn dsn::Config>>,
}

impl Config {
    pub fn new(mut members: Vec<Box<dyn dsn::Config>>) -> Result<Self, String> {
        members.sort_by_key(ToString::to_string);
        if members
            .windows(2)
            .any(|pair| pair[0].to_string() == pair[1].to_string())
        {
            return Err("it lists the same server twice".into());
        }
        if members.len() < 3 {
            return Err("a quorum needs at least three servers to survive the loss of one".into());
        }
        Ok(Self { members })
    }
}

impl dsn::Config for Config {
    fn open(&self) -> Rc<dyn Store> {
        Rc::new(Quorum(
            self.members.iter().map(|member| member.open()).collect(),
        ))
    }

    fn risks(&self) -> Vec<String> {
        self.members.iter().flat_map(|it| it.risks()).collect()
    }

    fn prefix(&self) -> &str {
        self.members[0].prefix()
    }

    fn timeout(&self) -> Duration {
        self.members
            .iter()
            .map(|member| member.timeout())
            .max()
            .unwrap_or_default()
    }

    fn is_quorum(&self) -> bool {
        true
    }

    fn join_quorum(&mut self, _: Duration) -> Result<(), String> {
        Err(NESTED.into())
    }

    fn keeps_detached(&self) -> bool {
        self.members.iter().all(|member| member.keeps_detached())
    }

    fn longest_lease(&self) -> Option<Duration> {
        self.members
            .iter()
            .filter_map(|member| member.longest_lease())
            .min()
    }
}

impl fmt::Display for Config {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let members: Vec<_> = self.members.iter().map(ToString::to_string).collect();
        write!(formatter, "quorum({})", members.join(" "))
    }
}
