//! The one place that decides what a Redis reply means for the request.

use redis::{FromRedisValue, ServerError, Value};

use super::link::Server;
use crate::store::net::Address;
use crate::store::{Fault, StoreError, StoreResult};
use crate::text;

/// Codes of a server that is starting, busy, or no longer the one to ask.
const UNAVAILABLE: [&str; 6] = [
    "BUSY",
    "CLUSTERDOWN",
    "LOADING",
    "MASTERDOWN",
    "NOQUORUM",
    "READONLY",
];
/// UNBLOCKED ends the WAIT of a primary that is demoted.
const UNSETTLED: [&str; 5] = ["ASK", "MOVED", "NOREPLICAS", "TRYAGAIN", "UNBLOCKED"];

pub fn has_code(value: &Value, code: &str) -> bool {
    matches!(value, Value::ServerError(error) if is(error, code))
}

/// Redis 6.2 wraps an error that is raised inside a script.
fn is(error: &ServerError, code: &str) -> bool {
    let details = error.details().unwrap_or_default();
    let wrapped = || {
        details
            .split(' ')
            .any(|word| word.strip_prefix('-') == Some(code))
    };
    error.code() == code || (error.code() == "ERR" && wrapped())
}

pub fn read<T: FromRedisValue>(address: &Address, value: Value) -> StoreResult<T> {
    if let Value::ServerError(error) = &value {
        return Err(StoreError::new(
            fault(error),
            address,
            text::printable(words(error).as_bytes()),
        ));
    }
    T::from_redis_value(value).map_err(|_| unexpected(address))
}

/// A script's 1 or 0. The library's `bool` would take `+OK` from anything for a yes.
pub fn flag(address: &Address, value: Value) -> StoreResult<bool> {
    match read(address, value)? {
        Value::Int(flag @ 0..=1) => Ok(flag == 1),
        _ => Err(unexpected(address)),
    }
}

pub fn unexpected(address: &Address) -> StoreError {
    StoreError::new(Fault::Broken, address, "the reply does not fit the request")
}

pub fn login_refusal(server: &Server, error: &ServerError) -> StoreError {
    let fault = match fault(error) {
        Fault::Refused => Fault::Denied,
        _ => Fault::Unreachable,
    };
    // A server that does not know AUTH quotes its arguments.
    let words = words(error);
    let mut cause = words
        .split(", with args")
        .next()
        .unwrap_or_default()
        .to_owned();
    if let Some(password) = server
        .login
        .password
        .as_ref()
        .filter(|bytes| !bytes.is_empty())
    {
        cause = cause.replace(&*String::from_utf8_lossy(password), "***");
    }
    StoreError::new(fault, &server.address, text::printable(cause.as_bytes()))
}

fn fault(error: &ServerError) -> Fault {
    let is_among = |codes: &[&str]| codes.iter().any(|code| is(error, code));
    // A primary that was demoted just before the WAIT says so with no code of its own.
    let details = error.details().unwrap_or_default();
    let is_wait_on_replica = details.starts_with("WAIT cannot be used with");
    if is_among(&UNAVAILABLE) {
        Fault::Unavailable
    } else if is_among(&UNSETTLED) || is_wait_on_replica {
        Fault::Unsettled
    } else {
        Fault::Refused
    }
}

fn words(error: &ServerError) -> String {
    match (error.code(), error.details().unwrap_or_default()) {
        // Redis refuses a long command from a stranger before it can say NOAUTH.
        (_, details) if details.contains("unauthenticated") => {
            "NOAUTH Authentication required.".into()
        }
        ("MOVED", details) => format!("MOVED {details} (for a Cluster, use redis+cluster://)"),
        (code, details) => format!("{code} {details}"),
    }
}
