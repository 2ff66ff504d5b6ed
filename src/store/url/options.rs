//! The options in a DSN's query, and their values.

use url::form_urlencoded;

use crate::text;

/// Each option is taken out as it is understood, and what remains is refused.
pub struct Options {
    pairs: Vec<(String, String)>,
    /// Names that may be the rest of a password with a raw `&`.
    after_password: Vec<String>,
}

impl Options {
    pub fn read(query: &str) -> Self {
        Self::of(form_urlencoded::parse(query.as_bytes()).into_owned())
    }

    fn of(pairs: impl Iterator<Item = (String, String)>) -> Self {
        let pairs = Vec::from_iter(pairs);
        let is_password = |name: &str| name.contains("pass") || name.starts_with("auth");
        let neighbours = pairs.windows(2).filter(|it| is_password(&it[0].0));
        Self {
            after_password: neighbours.map(|it| it[1].0.clone()).collect(),
            pairs,
        }
    }

    pub fn take_all(&mut self, wanted: impl Fn(&str) -> bool) -> Vec<(String, String)> {
        self.pairs
            .extract_if(.., |(name, _)| wanted(name))
            .collect()
    }

    /// Takes each `group[name]`, as options of their own.
    pub fn take_group(&mut self, groups: &[&str]) -> Self {
        let inner = |name: &str| {
            let (group, rest) = name.split_once('[')?;
            rest.strip_suffix(']')
                .filter(|_| groups.contains(&group))
                .map(String::from)
        };
        let taken = self.take_all(|name| inner(name).is_some()).into_iter();
        Self::of(taken.filter_map(|(name, value)| Some((inner(&name)?, value))))
    }

    pub fn is_empty(&self) -> bool {
        self.pairs.is_empty()
    }

    pub fn into_names(self) -> impl Iterator<Item = String> {
        self.pairs.into_iter().map(|(name, _)| name)
    }

    /// Takes an option that has several spellings. They must not disagree.
    pub fn take(&mut self, spellings: &[&str]) -> Result<Option<String>, String> {
        let mut found = self.take_all(|name| spellings.contains(&name));
        found.dedup_by(|one, other| one.1 == other.1);
        match found.as_slice() {
            [_, (name, _), ..] => Err(format!("the option \"{name}\" has two different values")),
            _ => Ok(found.pop().map(|(_, value)| value)),
        }
    }

    pub fn parse<T>(
        &mut self,
        spellings: &[&str],
        parse: impl Fn(&str) -> Result<T, &'static str>,
    ) -> Result<Option<T>, String> {
        let parsed = self.take(spellings)?.as_deref().map(parse).transpose();
        parsed.map_err(|rule| format!("the option \"{}\" {rule}", spellings[0]))
    }

    pub fn refuse_rest(self) -> Result<(), String> {
        let Some((name, value)) = self.pairs.first() else {
            return Ok(());
        };
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-.[]".contains(c);
        Err(if self.after_password.contains(name) {
            "it has an unknown option after its password, or a separator in the password".into()
        } else if value.is_empty() || !name.chars().all(is_plain) {
            // Such as `password:secret`.
            "it has an unknown option that is not written as name=value".into()
        } else {
            format!("the option {} is unknown", text::quoted(name))
        })
    }
}

pub fn boolean(value: &str) -> Result<bool, &'static str> {
    match value.to_ascii_lowercase().as_str() {
        "1" | "true" | "on" | "yes" => Ok(true),
        "0" | "false" | "off" | "no" => Ok(false),
        _ => Err("must be true or false"),
    }
}

pub fn number(value: &str) -> Result<u32, &'static str> {
    value
        .trim()
        .parse()
        .map_err(|_| "must be a whole number, 0 or more")
}
