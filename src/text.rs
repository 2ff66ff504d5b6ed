//! Values as people type them, and bytes as people can safely read them.

const UNITS: [(&str, f64); 5] = [
    ("ms", 0.001),
    ("s", 1.0),
    ("min", 60.0),
    ("m", 60.0),
    ("h", 3600.0),
];
const LONGEST_SHOWN: usize = 300;

/// Removes the blanks and quotes that .env files and shells leave around a value.
pub fn unquote(value: &str) -> &str {
    let value = value.trim();
    ['"', '\'']
        .into_iter()
        .find_map(|quote| value.strip_circumfix(quote, quote))
        .map_or(value, str::trim)
}

/// Reads `10`, `2.5`, `500ms`, `10s`, `2m`, `1h` or `INF` as seconds.
pub fn seconds(value: &str) -> Result<f64, &'static str> {
    let value = unquote(value);
    let seconds = value.parse().ok().or_else(|| {
        let value = value.to_ascii_lowercase();
        UNITS.into_iter().find_map(|(unit, factor)| {
            let number: f64 = value.strip_suffix(unit)?.trim_end().parse().ok()?;
            Some(number * factor)
        })
    });
    seconds.ok_or("must be a duration such as 10, 2.5, 500ms, 2m or 1h")
}

/// Shows any bytes on one line, without control characters, and cut to a readable length.
pub fn printable(bytes: &[u8]) -> String {
    let shown = &bytes[..bytes.len().min(LONGEST_SHOWN)];
    let mut text = String::new();
    for chunk in shown.utf8_chunks() {
        for character in chunk.valid().chars() {
            match character {
                '\'' => text.push(character),
                _ => text.extend(character.escape_debug()),
            }
        }
        text.push_str(&chunk.invalid().escape_ascii().to_string());
    }
    if shown.len() < bytes.len() {
        text.push_str("...");
    }
    text
}

pub fn quoted(bytes: impl AsRef<[u8]>) -> String {
    format!("\"{}\"", printable(bytes.as_ref()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_are_read_with_and_without_units() {
        for (typed, expected) in [
            ("10", 10.0),
            (" 2.5 ", 2.5),
            ("500ms", 0.5),
            ("10 S", 10.0),
            ("'2m'", 120.0),
            ("2min", 120.0),
            ("1h", 3600.0),
            ("INF", f64::INFINITY),
        ] {
            assert_eq!(seconds(typed), Ok(expected), "{typed}");
        }
        for typed in ["", "ten", "1,5", "5 parsecs", "s"] {
            assert!(seconds(typed).is_err(), "{typed}");
        }
    }

    #[test]
    fn a_key_cannot_break_out_of_its_quotes_or_its_line() {
        assert_eq!(quoted(b"a\"\n\0\xff'\\"), r#""a\"\n\0\xff'\\""#);
        assert_eq!(quoted("commande:é"), "\"commande:é\"");
    }
}
