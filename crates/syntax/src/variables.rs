//! Replaces `${name}` by its value.

use std::borrow::Cow;

use skep_types::{Error, Result};

/// Hive's default for `hive.variable.substitute.depth`.
const MOST_ROUNDS: usize = 40;
/// Variables that refer to each other can double the text each round.
const MOST_GROWTH: usize = 64 << 20;

/// Substitutes until no known variable is left, inside quotes too. As in Hive, an unknown one stays as written.
///
/// `lookup` gets the name with its prefix, if it has one: `hivevar:day`, `env:HOME` or `day`.
pub fn substitute<'a>(text: &'a str, lookup: &dyn Fn(&str) -> Option<String>) -> Result<Cow<'a, str>> {
    let longest = text.len() + MOST_GROWTH;
    let mut text = Cow::Borrowed(text);
    for _ in 0..=MOST_ROUNDS {
        match substitute_innermost(&text, lookup, longest) {
            None => return Ok(text),
            Some(next) if next.len() > longest => {
                return Err(Error::parse("variables add over 64 MB to this statement"));
            }
            Some(next) => text = Cow::Owned(next),
        }
    }
    Err(Error::parse(format!("variables are nested more than {MOST_ROUNDS} deep")).with_help("one may refer to itself"))
}

/// One round, or `None` if it changes nothing. It stops early once the text is too long.
fn substitute_innermost(text: &str, lookup: &dyn Fn(&str) -> Option<String>, longest: usize) -> Option<String> {
    let (mut result, mut copied) = (String::new(), 0);
    for (start, _) in text.match_indices("${") {
        let rest = &text[start + 2..];
        let Some(length) = rest.find(['}', '$', ' ']).filter(|&length| rest[length..].starts_with('}')) else {
            continue;
        };
        let Some(value) = lookup(&rest[..length]) else { continue };
        result.extend([&text[copied..start], &value]);
        copied = start + length + "${}".len();
        if result.len() > longest {
            break;
        }
    }
    (copied > 0).then(|| result + &text[copied..])
}
