//! The options in a DSN's query, and their values.

use url::form_urlencoded;

use crate::text;

/// Each option is taken out as it is understood, and what remains is refused.
pub struct Options(Vec<(String, String)>);

impl Options {
    pub fn read(query: &str) -> Self {
        Self(
            form_urlencoded::parse(query.as_bytes())
                .into_owned()
                .collect(),
        )
    }

    pub fn take_all(&mut self, wanted: impl Fn(&str) -> bool) -> Vec<(String, String)> {
        self.0.extract_if(.., |(name, _)| wanted(name)).collect()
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
        Self(
            taken
                .filter_map(|(name, value)| Some((inner(&name)?, value)))
                .collect(),
        )
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn into_names(self) -> impl Iterator<Item = String> {
        self.0.into_iter().map(|(name, _)| name)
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
        match self.0.first() {
            Some((name, _)) => Err(format!("the option {} is unknown", text::quoted(name))),
            None => Ok(()),
        }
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
