//! Reads `quorum(DSN DSN DSN)?options`.

use super::config::{Config, NESTED};
use crate::store::url::Options;
use crate::store::{Defaults, dsn};
use crate::text;

/// Reads what follows `quorum(`: DSNs between blanks, `)`, and options for all of them.
pub fn configure(source: &str, defaults: Defaults<'_>) -> Result<Box<dyn dsn::Config>, String> {
    let (members, query) = source.rsplit_once(')').ok_or("its \")\" is missing")?;
    if !query.is_empty() && !query.starts_with('?') {
        return Err("only options may follow its \")\"".into());
    }
    let mut options = Options::read(query.trim_start_matches('?'));
    let max_ttl = dsn::max_ttl_option(&mut options)?;
    let prefix = dsn::prefix_option(&mut options, defaults)?;
    let defaults = Defaults {
        prefix: &prefix,
        timeout: dsn::timeout_option(&mut options, defaults)?,
    };
    options.refuse_rest()?;
    let member = |(index, source): (usize, &str)| {
        let source = text::unquote(source);
        let config = match source.contains("://") {
            // Refused unread, since each level would take more of the stack.
            true if source.starts_with("quorum") => Err(NESTED.into()),
            true => dsn::configure(source, defaults),
            false => Err("it has no scheme://; a blank in a password is written %20".into()),
        };
        let joined = config.and_then(|mut it| it.join_quorum(max_ttl).map(|()| it));
        joined.map_err(|cause| format!("member {} of the quorum: {cause}", index + 1))
    };
    let members = blanks_for_commas(members);
    let sources = members.split_whitespace().map(|it| it.trim_matches(','));
    let members = sources.filter(|it| !it.is_empty()).enumerate().map(member);
    Ok(Box::new(Config::new(members.collect::<Result<_, _>>()?)?))
}

/// A comma before a scheme parts two DSNs. Any other belongs to a list of hosts.
fn blanks_for_commas(members: &str) -> String {
    let is_scheme = |word: &str| {
        word.chars()
            .all(|c| c.is_ascii_alphanumeric() || "+-".contains(c))
    };
    let join = |part: &str| match part.split_once("://") {
        Some((word, _)) if is_scheme(word) => format!(" {part}"),
        _ => format!(",{part}"),
    };
    members.split(',').map(join).collect()
}
