//! The arguments of the scripts, and what their replies mean.

use std::time::Duration;

use redis::{RedisWrite, ToRedisArgs, Value};

use super::reply;
use crate::store::net::Address;
use crate::store::{Answer, Busy, Claim, Holder, Inspection, Mode, Renewed, StoreResult};

/// A claim's mode, as grant.lua spells it.
pub struct ModeOf<'a>(pub &'a Claim);

impl ToRedisArgs for ModeOf<'_> {
    fn write_redis_args<W: ?Sized + RedisWrite>(&self, out: &mut W) {
        match self.0.mode.capacity() {
            Some(capacity) => capacity.write_redis_args(out),
            None if self.0.is_detached => out.write_arg(b"d"),
            None => out.write_arg(b"x"),
        }
    }
}

/// Rounds up, so that the server never keeps a key for less time than the client counts on.
pub fn milliseconds(duration: Duration) -> u64 {
    u64::try_from(duration.as_nanos().div_ceil(1_000_000)).unwrap_or(u64::MAX)
}

/// A key without an expiry has a negative time left.
fn time_left(milliseconds: i64) -> Option<Duration> {
    u64::try_from(milliseconds).ok().map(Duration::from_millis)
}

/// The answer, and whether the claim's place had been dropped from the queue.
pub fn read_answer(address: &Address, value: Value) -> StoreResult<(Answer, bool)> {
    if matches!(value, Value::BulkString(_)) {
        let granted = Answer::Granted {
            fence: reply::read::<u64>(address, value)?.into(),
            server: None,
            kept_until: None,
        };
        return Ok((granted, false));
    }
    let (left, ticket, place_was_lost, holder): (i64, u64, bool, Vec<u8>) =
        reply::read(address, value)?;
    let busy = Busy {
        holder: Some(String::from_utf8_lossy(&holder).into()),
        expires_in: time_left(left),
        ticket,
        is_split: false,
    };
    Ok((Answer::Busy(busy), place_was_lost))
}

pub fn read_renewed(address: &Address, value: Value) -> StoreResult<Renewed> {
    Ok(match reply::flag(address, value)? {
        true => Renewed::Kept { until: None },
        false => Renewed::Gone,
    })
}

pub fn read_fences(address: &Address, value: Value) -> StoreResult<Result<Vec<u64>, usize>> {
    match value {
        Value::Array(_) => reply::read(address, value).map(Ok),
        _ => reply::read(address, value).map(Err),
    }
}

pub fn read_inspection(address: &Address, value: Value) -> StoreResult<Inspection> {
    let (waiters, holders): (u64, Vec<Value>) = reply::read(address, value)?;
    let read_holder = |value| {
        let (token, mode, depth, fence, left): (Vec<u8>, String, u64, Option<u64>, i64) =
            reply::read(address, value)?;
        Ok(Holder {
            token: String::from_utf8_lossy(&token).into(),
            depth,
            time_left: time_left(left),
            fence,
            mode: Mode::of_capacity(mode.parse().ok()),
        })
    };
    let holders = holders.into_iter().map(read_holder);
    Ok(Inspection {
        holders: holders.collect::<StoreResult<_>>()?,
        waiters,
    })
}
