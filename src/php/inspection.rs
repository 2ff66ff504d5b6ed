//! `inspect()`, `forceRelease()`, `keys()` and `diagnose()`.

use std::sync::Arc;

use ext_php_rs::binary::Binary;
use ext_php_rs::boxed::ZBox;
use ext_php_rs::error::Result;
use ext_php_rs::types::{ZendHashTable, Zval};
use ext_php_rs::zend::ExecuteData;

use super::arguments::{Text, parse};
use super::class::DistLock;
use super::exceptions::or_throw;
use super::object::this;
use super::signature::{Exit, Outcome};
use super::{construct, interrupt};
use crate::lock::{self, Claimant, LockError, Session};
use crate::store::{Dsn, Holder, Inspection, Mode, Name};

pub fn inspect(frame: &mut ExecuteData, result: &mut Zval) -> Outcome {
    parse!(frame, c"");
    let names = &this::<DistLock>(frame)?.names;
    let report = describe(names, for_each(names, Session::inspect)?);
    result.set_hashtable(report.map_err(|_| Exit::Thrown)?);
    Ok(())
}

pub fn force_release(frame: &mut ExecuteData, result: &mut Zval) -> Outcome {
    parse!(frame, c"");
    // This thread may be among the holders.
    interrupt::raise();
    let were_held = for_each(&this::<DistLock>(frame)?.names, Session::force_release)?;
    result.set_bool(were_held.contains(&true));
    Ok(())
}

pub fn keys(frame: &mut ExecuteData, result: &mut Zval) -> Outcome {
    survey(frame, result, Session::keys)
}

pub fn diagnose(frame: &mut ExecuteData, result: &mut Zval) -> Outcome {
    survey(frame, result, Session::diagnose)
}

fn survey<T: AsRef<[u8]>>(
    frame: &mut ExecuteData,
    result: &mut Zval,
    ask: impl Fn(&Session, &Arc<Dsn>) -> Result<Vec<T>, LockError>,
) -> Outcome {
    let mut dsn = Text::NULL;
    parse!(frame, c"|S!", dsn);
    let dsn = construct::dsn(1, &dsn)?;
    // What an exception shows in place of a key.
    let names = [Name {
        key: b"*"[..].into(),
        dsn,
    }];
    let answer = || ask(Session::get()?, &names[0].dsn);
    let mut list = ZendHashTable::new();
    for item in or_throw(&names, answer())? {
        list.push(Binary::new(item.as_ref()))
            .map_err(|_| Exit::Thrown)?;
    }
    result.set_hashtable(list);
    Ok(())
}

fn for_each<T>(
    names: &[Name],
    ask: fn(&Session, &Name) -> Result<T, LockError>,
) -> Outcome<Vec<T>> {
    let answers = names
        .iter()
        .map(|name| ask(Session::get()?, name))
        .collect();
    or_throw(names, answers)
}

fn describe(names: &[Name], inspections: Vec<Inspection>) -> Result<ZBox<ZendHashTable>> {
    let (mut holders, mut waiters) = (ZendHashTable::new(), 0);
    for (name, inspection) in names.iter().zip(inspections) {
        waiters += inspection.waiters;
        for holder in &inspection.holders {
            holders.push(describe_holder(name, holder)?)?;
        }
    }
    let mut report = ZendHashTable::new();
    report.insert("holders", holders)?;
    report.insert("waiters", waiters.cast_signed())?;
    Ok(report)
}

fn describe_holder(name: &Name, holder: &Holder) -> Result<ZBox<ZendHashTable>> {
    let claimant = Claimant::of(&holder.token);
    let mode = match holder.mode {
        Mode::Exclusive => "exclusive",
        Mode::Shared => "shared",
        Mode::Permit(_) => "permit",
    };
    let mut fields = ZendHashTable::new();
    fields.insert("key", Binary::new(&*name.key))?;
    fields.insert("owner", Binary::new(claimant.owner))?;
    fields.insert("host", claimant.host.map(Binary::new))?;
    fields.insert("pid", claimant.pid)?;
    fields.insert("count", holder.depth.cast_signed())?;
    fields.insert("remaining", holder.time_left.map(lock::seconds))?;
    fields.insert("mode", mode)?;
    fields.insert("lease", claimant.is_named)?;
    Ok(fields)
}
