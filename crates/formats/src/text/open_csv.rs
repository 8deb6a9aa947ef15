//! OpenCSVSerde: one line of quoted fields, with the quirks of opencsv's parser.

use skep_column::{Bounds, Segment};
use skep_types::{Arena, DataType, Datum, Error, Field, Result, Zone, text};

use crate::options::Options;
use crate::records::{RecordSerde, Records};
use crate::split::Projection;

pub struct OpenCsv {
    separator: char,
    quote: char,
    /// A quote, the default, means doubled quotes when writing and backslashes as well when reading.
    escape: char,
    zone: Zone,
}

impl OpenCsv {
    pub fn new(options: &Options, zone: &Zone) -> Result<Self> {
        let character = |name, default| match options.get(name).map(|value| value.chars().next()) {
            Some(None) => Err(Error::semantic(format!("the SerDe property {name} is empty"))),
            given => Ok(given.flatten().unwrap_or(default)),
        };
        let (separator, quote, escape) =
            (character("separatorChar", ',')?, character("quoteChar", '"')?, character("escapeChar", '"')?);
        Ok(Self { separator, quote, escape, zone: zone.clone() })
    }

    fn split<'a>(&self, line: &str, arena: &'a Arena, mut emit: impl FnMut(&'a str)) -> Result<()> {
        let escape = if self.escape == '"' { '\\' } else { self.escape };
        let mut field = bumpalo::collections::String::new_in(arena);
        let (mut in_quotes, mut in_field, mut previous) = (false, false, None);
        let mut characters = line.chars().enumerate().peekable();
        while let Some((at, character)) = characters.next() {
            let next = characters.peek().map(|&(_, next)| next);
            let mut last = character;
            if character == escape || character == self.quote {
                let is_escaped = |next: char| next == self.quote || (next == escape && character == escape);
                if let Some(next) = next.filter(|&next| (in_quotes || in_field) && is_escaped(next)) {
                    field.push(next);
                    characters.next();
                    last = next;
                } else if character == self.quote {
                    in_quotes = !in_quotes;
                    // A quote in the middle of a field is kept, unless only blanks came before it.
                    if at > 2 && previous != Some(self.separator) && next.is_some_and(|next| next != self.separator) {
                        if !field.is_empty() && field.chars().all(char::is_whitespace) {
                            field.clear()
                        } else {
                            field.push(character)
                        }
                    }
                }
                in_field ^= character == self.quote;
            } else if character == self.separator && !in_quotes {
                emit(std::mem::replace(&mut field, bumpalo::collections::String::new_in(arena)).into_bump_str());
                in_field = false;
            } else {
                field.push(character);
                in_field = true;
            }
            previous = Some(last);
        }
        if in_quotes {
            return Err(Error::execution("a quoted field does not end on its line")
                .with_help("OpenCSVSerde reads no line breaks in fields"));
        }
        emit(field.into_bump_str());
        Ok(())
    }
}

impl RecordSerde for OpenCsv {
    fn decode(&self, records: &Records, projection: &Projection, _: &[Bounds]) -> Result<Segment> {
        records.decode_each(projection, |line, row, arena| {
            if line.is_empty() {
                return Ok(());
            }
            let mut slots = row.iter_mut().zip(&projection.columns);
            self.split(text::valid_utf8(line, arena), arena, |field| match slots.next() {
                Some((slot, Field { data_type: DataType::String, .. })) => *slot = Datum::text(field),
                Some((slot, column)) => *slot = text::parse(field.as_bytes(), &column.data_type, &self.zone, arena),
                None => {}
            })
        })
    }

    fn encode(&self, row: &[Datum], columns: &[Field], out: &mut Vec<u8>) -> Result<()> {
        let put =
            |out: &mut Vec<u8>, character: char| out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
        let read_escape = if self.escape == '"' { '\\' } else { self.escape };
        let mut printed = Vec::new();
        for (at, (&value, column)) in row.iter().zip(columns).enumerate() {
            if at > 0 {
                put(out, self.separator);
            }
            if value.is_null() {
                continue;
            }
            let bytes = if column.data_type == DataType::String {
                value.as_bytes()
            } else {
                printed.clear();
                text::write(&mut printed, value, &column.data_type, &self.zone);
                &printed
            };
            put(out, self.quote);
            for character in String::from_utf8_lossy(bytes).chars() {
                // Hive does not double a backslash, and so loses it when it reads the line.
                if character == self.quote || character == read_escape {
                    put(out, if self.escape == '"' { character } else { self.escape });
                }
                put(out, character);
            }
            put(out, self.quote);
        }
        Ok(())
    }
}
