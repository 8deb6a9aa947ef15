//! RegexSerDe: each group of a pattern that matches the whole line is a column.

use skep_column::{Bounds, Segment};
use skep_types::{Arena, DataType, Datum, Error, Field, Result, Zone, text};

use crate::options::Options;
use crate::records::{RecordSerde, Records};
use crate::split::Projection;

pub struct Pattern {
    regex: fancy_regex::Regex,
    zone: Zone,
}

impl Pattern {
    pub fn new(options: &Options, columns: &[Field], zone: &Zone) -> Result<Self> {
        let pattern = options
            .get("input.regex")
            .ok_or_else(|| Error::semantic("RegexSerDe needs the SerDe property input.regex"))?;
        if let Some(Field { name, data_type }) = columns.iter().find(|column| column.data_type.is_nested()) {
            return Err(Error::semantic(format!("RegexSerDe cannot read column {name}, which is of type {data_type}")));
        }
        let flags = if options.flag("input.regex.case.insensitive", false) { "si" } else { "s" };
        let (pattern, _) = text::java_regex::translate(&format!("(?{flags}){pattern}"));
        let regex = fancy_regex::Regex::new(&format!("\\A(?:{pattern})\\z"))
            .map_err(|cause| Error::semantic(format!("input.regex is not a valid pattern: {cause}")))?;
        Ok(Self { regex, zone: zone.clone() })
    }

    fn parse<'a>(&self, group: &'a str, data_type: &DataType, arena: &'a Arena) -> Datum<'a> {
        match data_type {
            DataType::Boolean => Datum::boolean(group.eq_ignore_ascii_case("true")),
            _ if data_type.is_integer() && group.contains('.') => Datum::NULL,
            _ => text::parse(group.as_bytes(), data_type, &self.zone, arena),
        }
    }
}

impl RecordSerde for Pattern {
    fn decode(&self, records: &Records, projection: &Projection, _: &[Bounds]) -> Result<Segment> {
        let (groups, columns) = (self.regex.captures_len() - 1, projection.columns.len());
        if groups != columns {
            return Err(Error::execution(format!(
                "input.regex has {groups} groups, and the table has {columns} columns"
            )));
        }
        records.decode_each(projection, |line, row, arena| {
            let line = text::valid_utf8(line, arena);
            let captures = self.regex.captures(line).map_err(|cause| Error::execution(cause.to_string()))?;
            for (position, column) in projection.wanted().flatten() {
                if let Some(group) = captures.as_ref().and_then(|captures| captures.get(position + 1)) {
                    row[position] = self.parse(group.as_str(), &column.data_type, arena);
                }
            }
            Ok(())
        })
    }

    fn encode(&self, _: &[Datum], _: &[Field], _: &mut Vec<u8>) -> Result<()> {
        Err(Error::execution("RegexSerDe cannot write rows"))
    }
}
