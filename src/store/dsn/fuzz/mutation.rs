//! Spoils text, with typing mistakes and with worse.

use fastrand::Rng;

use super::grammar::pick;

const SIGNS: &str = ":/@?&=#,;()[]{}%+-.\\\"' \t\n\0é\u{2003}\u{130}\u{1f512}09aZ";
/// Between blanks.
const WORDS: &str = ":// quorum( redis:// redlock:// tcp:// unix: file:// mysql: pgsql: zk:// \
    +sentinel +cluster seed[]= host[ &host[/s:] ssl[ auth[]= &redis_cluster=1 &service= &port= \
    &host= &socket= &sslmode= &table= &schema= &max_ttl= &timeout= %00 %0A %ff %2F %40 %5B \
    xn-- [::1] 0x7f.1 1e999 -0 NaN 4294967296 99999999999999999999 /.. //";

pub fn mutate(random: &mut Rng, text: &str) -> String {
    let mut characters = Vec::from_iter(text.chars());
    // Most of the meaning is in the punctuation.
    let signs = (0..characters.len()).filter(|index| !characters[*index].is_alphanumeric());
    let start = match random.choice(Vec::from_iter(signs)) {
        Some(index) if random.bool() => index,
        _ => random.usize(..=characters.len()),
    };
    let end = (start + pick(random, &[0, 1, 1, 1, 2, 8, 40])).min(characters.len());
    let replacement = match random.u8(..8) {
        0 | 1 => String::new(),
        2 => String::from_iter(&characters[start..end]).repeat(2),
        3 | 4 => pick(random, &Vec::from_iter(WORDS.split(' '))).into(),
        _ => pick(random, &Vec::from_iter(SIGNS.chars())).into(),
    };
    characters.splice(start..end, replacement.chars());
    String::from_iter(characters)
}

/// Repeats a part until the text is about as long as a DSN may be.
pub fn inflate(random: &mut Rng, text: &str) -> String {
    let characters = Vec::from_iter(text.chars());
    let start = random.usize(..=characters.len()) * usize::from(random.bool());
    let end = (start + random.usize(1..10)).min(characters.len());
    let part = String::from_iter(&characters[start..end]);
    let (before, after) = characters.split_at(start);
    let repeated = part.repeat(random.usize(..17_000) / part.len().max(1));
    String::from_iter(before) + &repeated + &String::from_iter(after)
}
