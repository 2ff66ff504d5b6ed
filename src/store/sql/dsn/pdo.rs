//! Reads `mysql:host=h;dbname=d` and `pgsql:host=h dbname=d`, by way of the URL that says the same.

use url::form_urlencoded::Serializer;

use super::{configure, is_scheme};
use crate::store::url::{Url, refuse_stray_password};
use crate::store::{Defaults, dsn};

const MISSING_QUOTE: &str = "a quote is missing, or one in a quoted value has no backslash";

pub fn is_pdo(source: &str) -> bool {
    let is_name = |name: &str| name.chars().all(|c| c.is_ascii_alphabetic() || c == '_');
    source.split_once(':').is_some_and(|(scheme, pairs)| {
        let first = pairs.split_once('=').map(|(name, _)| name.trim());
        is_scheme(&scheme.to_ascii_lowercase()) && first.is_some_and(is_name)
    })
}

pub fn configure_pdo(source: &str, defaults: Defaults<'_>) -> Result<Box<dyn dsn::Config>, String> {
    Url::read(&as_url(source)?, |url| configure(url, defaults))
}

pub(super) fn as_url(source: &str) -> Result<String, String> {
    let (scheme, pairs) = source.split_once(':').unwrap_or_default();
    // Its pairs go to libpq, which also splits at blanks and knows quotes.
    let is_libpq = scheme.eq_ignore_ascii_case("pgsql");
    let mut parts = vec![String::new()];
    let (mut characters, mut is_quoted) = (pairs.chars().peekable(), false);
    while let Some(character) = characters.next() {
        let kept = match character {
            '\'' if is_quoted && !matches!(characters.peek(), None | Some(';' | ' ')) => {
                return Err(MISSING_QUOTE.into());
            }
            '\'' if is_quoted || is_libpq && parts.last().is_some_and(|it| awaits_value(it)) => {
                is_quoted = !is_quoted;
                None
            }
            '\\' if is_libpq => characters.next(),
            ';' if !is_libpq && characters.next_if_eq(&';').is_some() => Some(';'),
            ';' | ' ' if !is_quoted && (is_libpq || character == ';') => {
                parts.push(String::new());
                None
            }
            _ => Some(character),
        };
        parts.last_mut().into_iter().for_each(|it| it.extend(kept));
    }
    if is_quoted {
        return Err(MISSING_QUOTE.into());
    }
    let mut query = Serializer::new(String::new());
    for part in parts.iter().filter(|part| !part.trim().is_empty()) {
        let (name, value) = (part.split_once('=')).ok_or("a part of it is not name=value")?;
        if name.trim() != "password" {
            refuse_stray_password(value)?;
        }
        query.append_pair(name.trim(), value);
    }
    Ok(format!("{scheme}://?{}", query.finish()))
}

/// Only there does a quote open anything: `password=it's` keeps its own.
fn awaits_value(part: &str) -> bool {
    matches!(part.split_once('='), Some((_, "")))
}
