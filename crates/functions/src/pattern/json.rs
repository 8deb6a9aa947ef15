//! JSON documents, read as leniently as Hive reads them, and paths into them.

use skep_types::text::{self, Sink};

use crate::parameter::Digest;
use crate::prelude::*;

/// A document that is nested deeper than this is taken to be malformed.
const MAX_DEPTH: usize = 500;

/// A value, which lives in an arena and borrows from its document.
#[derive(Clone, Copy)]
pub enum Json<'a> {
    Null,
    /// A number, `true` or `false`, as it was written.
    Word(&'a str),
    Text(&'a str),
    Array(&'a [Json<'a>]),
    Object(&'a [(&'a str, Json<'a>)]),
}

impl<'a> Json<'a> {
    /// The value that the text starts with.
    pub fn parse(text: &'a str, arena: &'a Arena) -> Option<Self> {
        Parser { text, at: 0, arena }.value(0)
    }

    /// An object's member, unless it is null.
    pub fn member(self, key: &str) -> Option<Self> {
        let Self::Object(members) = self else { return None };
        members.iter().rfind(|member| member.0 == key).map(|member| member.1).filter(|it| !matches!(it, Self::Null))
    }

    /// A string's own text, or else the value as JSON.
    pub fn into_text(self, arena: &'a Arena) -> Option<&'a str> {
        match self {
            Self::Null => None,
            Self::Text(text) => Some(text),
            Self::Word(word) if !is_fractional(word) => Some(word),
            other => {
                let mut out = StringWriter::new(arena);
                other.write(&mut out);
                Some(out.finish().as_text())
            }
        }
    }

    fn write(self, out: &mut StringWriter) {
        let separator = |at: usize| if at == 0 { "" } else { "," };
        match self {
            Self::Null => out.push_str("null"),
            Self::Word(word) => match text::parse_double(word.as_bytes()).filter(|_| is_fractional(word)) {
                Some(number) => text::write_double(out, number),
                None => out.push_str(word),
            },
            Self::Text(text) => text::write_json_string(out, text.as_bytes()),
            Self::Array(items) => {
                out.push('[');
                for (at, item) in items.iter().enumerate() {
                    out.push_str(separator(at));
                    item.write(out);
                }
                out.push(']');
            }
            Self::Object(members) => {
                out.push('{');
                for (at, (key, value)) in members.iter().enumerate() {
                    out.push_str(separator(at));
                    text::write_json_string(out, key.as_bytes());
                    out.push(':');
                    value.write(out);
                }
                out.push('}');
            }
        }
    }
}

fn is_fractional(word: &str) -> bool {
    !word.starts_with(['t', 'f']) && word.bytes().any(|byte| matches!(byte, b'.' | b'e' | b'E'))
}

struct Parser<'a> {
    text: &'a str,
    at: usize,
    arena: &'a Arena,
}

impl<'a> Parser<'a> {
    #[inline]
    fn peek(&mut self) -> Option<u8> {
        while self.text.as_bytes().get(self.at)?.is_ascii_whitespace() {
            self.at += 1;
        }
        Some(self.text.as_bytes()[self.at])
    }

    #[inline]
    fn accept(&mut self, byte: u8) -> Option<()> {
        (self.peek()? == byte).then(|| self.at += 1)
    }

    fn list<T>(&mut self, close: u8, mut item: impl FnMut(&mut Self) -> Option<T>) -> Option<&'a [T]> {
        self.at += 1;
        let mut items = ArenaVec::with_capacity_in(4, self.arena);
        while self.accept(close).is_none() {
            if !items.is_empty() {
                self.accept(b',')?;
            }
            items.push(item(self)?);
        }
        Some(items.into_bump_slice())
    }

    fn value(&mut self, depth: usize) -> Option<Json<'a>> {
        match self.peek()? {
            _ if depth > MAX_DEPTH => None,
            b'"' => self.string().map(Json::Text),
            b'[' => self.list(b']', |parser| parser.value(depth + 1)).map(Json::Array),
            b'{' => {
                let member = |parser: &mut Self| {
                    let key = parser.string()?;
                    parser.accept(b':')?;
                    Some((key, parser.value(depth + 1)?))
                };
                self.list(b'}', member).map(Json::Object)
            }
            _ => self.word(),
        }
    }

    fn word(&mut self) -> Option<Json<'a>> {
        let rest = &self.text[self.at..];
        let in_word = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'+' | b'.');
        let word = &rest[..rest.bytes().take_while(in_word).count()];
        self.at += word.len();
        match word.strip_prefix('-').unwrap_or(word).as_bytes() {
            _ if word == "null" => Some(Json::Null),
            _ if word == "true" || word == "false" => Some(Json::Word(word)),
            [b'0', b'0'..=b'9', ..] => None,
            [b'0'..=b'9'] => Some(Json::Word(word)),
            digits @ [b'0'..=b'9', .., b'0'..=b'9'] => (digits.iter().all(u8::is_ascii_digit)
                || text::parse_double(digits).is_some())
            .then_some(Json::Word(word)),
            _ => None,
        }
    }

    /// The text up to the next quote or backslash, and whether that was a quote.
    #[inline]
    fn run(&mut self) -> Option<(&'a str, bool)> {
        let rest = &self.text[self.at..];
        let length = rest.bytes().position(|byte| byte == b'"' || byte == b'\\')?;
        self.at += length + 1;
        Some((&rest[..length], rest.as_bytes()[length] == b'"'))
    }

    #[inline]
    fn string(&mut self) -> Option<&'a str> {
        self.accept(b'"')?;
        let (mut run, mut ends) = self.run()?;
        if ends {
            return Some(run);
        }
        let mut out = StringWriter::new(self.arena);
        while !ends {
            out.put(run.as_bytes());
            out.push(self.escaped()?);
            (run, ends) = self.run()?;
        }
        out.put(run.as_bytes());
        Some(out.finish().as_text())
    }

    fn escaped(&mut self) -> Option<char> {
        let unit = |at: usize| u16::from_str_radix(self.text.get(at..at + 4)?, 16).ok();
        let (character, length) = match self.text[self.at..].chars().next()? {
            'b' => ('\x08', 1),
            'f' => ('\x0c', 1),
            'n' => ('\n', 1),
            'r' => ('\r', 1),
            't' => ('\t', 1),
            'u' => {
                let (first, has_second) = (unit(self.at + 1)?, self.text[self.at + 5..].starts_with("\\u"));
                let units = [Some(first), unit(self.at + 7).filter(|_| has_second)];
                let character = char::decode_utf16(units.into_iter().flatten()).next()?.unwrap_or('?');
                (character, character.len_utf16() * 6 - 1)
            }
            other => (other, other.len_utf8()),
        };
        self.at += length;
        Some(character)
    }
}

/// A path such as `$.store.book[*].title`. One that is malformed has no steps, and finds nothing.
pub struct JsonPath(Option<Vec<Step>>);

enum Step {
    Key(String),
    /// A run of subscripts, with `None` for `*`.
    Subscripts(Vec<Option<usize>>),
}

impl Digest for JsonPath {
    fn digest(path: &str, _: &Environment) -> Result<Self> {
        Ok(Self(steps(path)))
    }
}

fn steps(path: &str) -> Option<Vec<Step>> {
    let rest = path.strip_prefix('$').filter(|rest| rest.is_empty() || rest.starts_with(['.', '[']))?;
    let mut steps = Vec::new();
    for (at, part) in rest.strip_prefix('.').unwrap_or(rest).split('.').enumerate().filter(|_| !rest.is_empty()) {
        let (key, subscripts) = part.split_at(part.find('[').unwrap_or(part.len()));
        if !key.is_empty() {
            steps.push(Step::Key(key.to_owned()));
        } else if at > 0 || subscripts.is_empty() {
            return None;
        }
        let subscript = |text: &str| match text.strip_prefix('[')? {
            "*" => Some(None),
            number => number.parse().ok().map(Some),
        };
        let subscripts: Vec<_> = subscripts.split(']').filter_map(subscript).collect();
        steps.extend((!subscripts.is_empty()).then_some(Step::Subscripts(subscripts)));
    }
    Some(steps)
}

impl JsonPath {
    pub fn find<'a>(&self, document: Json<'a>, arena: &'a Arena) -> Option<Json<'a>> {
        match (self.0.as_deref()?, document) {
            ([Step::Key(_), ..], Json::Array(_)) | (_, Json::Word(_) | Json::Text(_)) => None,
            (steps, _) => steps.iter().try_fold(document, |value, step| step.take(value, arena)),
        }
    }
}

impl Step {
    fn take<'a>(&self, value: Json<'a>, arena: &'a Arena) -> Option<Json<'a>> {
        let mut found = ArenaVec::new_in(arena);
        match (self, value) {
            // A key of an array is that key of each element, with arrays flattened.
            (Self::Key(key), Json::Array(items)) => {
                for member in items.iter().filter_map(|item| item.member(key)) {
                    found.extend_from_slice_copy(if let Json::Array(inner) = member {
                        inner
                    } else {
                        std::slice::from_ref(&member)
                    });
                }
            }
            (Self::Key(key), _) => return value.member(key),
            (Self::Subscripts(subscripts), _) => {
                found.push(value);
                for subscript in subscripts {
                    for value in std::mem::replace(&mut found, ArenaVec::new_in(arena)) {
                        match (value, subscript) {
                            (Json::Array(items), None) => found.extend_from_slice_copy(items),
                            (Json::Array(items), Some(at)) => found.extend(items.get(*at)),
                            _ => {}
                        }
                    }
                }
                if let [only] = found[..] {
                    return Some(only);
                }
            }
        }
        (!found.is_empty()).then(|| Json::Array(found.into_bump_slice()))
    }
}
