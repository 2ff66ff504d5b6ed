//! Lists the keys that have entries.

use percent_encoding::percent_decode_str;

use super::link::Link;
use super::proto::{Operation, Range, Txn};
use super::request::entry_of;
use crate::store::{Cursor, Page, StoreResult};

const PAGE: usize = 128;

pub async fn list(link: &Link, prefix: &str, from: &Cursor) -> StoreResult<Page> {
    let start = format!("{prefix}lock/");
    let range = Operation::range(Range {
        key: format!("{start}{}", String::from_utf8_lossy(&from.position)),
        // "0" follows "/".
        range_end: format!("{prefix}lock0"),
        limit: PAGE as i64,
        ..Range::default()
    });
    let reply = link.read(&Txn::reading(vec![range])).await?;
    let mut names = Vec::new();
    for found in reply.all_found(0) {
        let name = entry_of(link, found)?.key;
        names.extend(name.strip_prefix(&start).map(String::from));
    }
    let key = |name: &String| Some(percent_decode_str(name.split_once('/')?.0).collect());
    Ok(Page {
        keys: names.iter().filter_map(key).collect(),
        next: (names.get(PAGE - 1)).map(|last| Cursor::at(format!("{last}\0").into())),
    })
}
