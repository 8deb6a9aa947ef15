//! CSV that no table describes. A column gets a type only if that type holds each of its values as it is written.

use std::ops::Range;
use std::sync::Arc;

use skep_column::Bounds;
use skep_types::{Arena, DataType, Datum, DecimalType, Field, Result, Zone, text};

use super::dialect::Dialect;
use crate::BATCH_ROWS;
use crate::options::Options;
use crate::records::RowBuilder;
use crate::source::OpenFile;
use crate::split::{Batches, Projection, RecordReader};

const WHOLE: DecimalType = DecimalType { precision: 38, scale: 0 };

/// From the most particular.
static TYPES: [DataType; 7] = [
    DataType::Boolean,
    DataType::BigInt,
    DataType::Decimal(WHOLE),
    DataType::Double,
    DataType::Date,
    DataType::Timestamp,
    DataType::TimestampLocal,
];

/// What stands for a missing value in a column that is not text.
pub fn is_missing(cell: &[u8]) -> bool {
    cell.len() <= 4
        && ["", "\\N", "null", "na", "n/a", "#n/a"].iter().any(|marker| cell.eq_ignore_ascii_case(marker.as_bytes()))
}

pub fn is_typed(cell: &[u8]) -> bool {
    TYPES.iter().any(|data_type| parse(cell.trim_ascii(), data_type, true, &Zone::UTC).is_some())
}

/// Stricter than CAST: nothing is rounded or ignored, and a leading zero marks a code and not a number.
fn parse(cell: &[u8], data_type: &DataType, allows_decimal_comma: bool, zone: &Zone) -> Option<Datum<'static>> {
    let unsigned = cell.strip_prefix(b"-").unwrap_or(cell);
    let is_code = matches!(unsigned, [b'0', b'0'..=b'9', ..]);
    let is_whole = || !is_code && unsigned.iter().all(u8::is_ascii_digit);
    let has_year = || cell.len() >= 10 && cell[4] == b'-' && cell[7] == b'-';
    let has_zone = || cell[10..].iter().skip(1).any(|byte| !matches!(byte, b'0'..=b'9' | b':' | b'.'));
    // Seconds may be left out, which Hive allows only after a T.
    let iso = || {
        let mut iso = cell.to_vec();
        iso.get_mut(10).filter(|byte| **byte == b' ').into_iter().for_each(|byte| *byte = b'T');
        iso
    };
    match data_type {
        DataType::Boolean => [&b"false"[..], b"true"]
            .iter()
            .position(|word| cell.eq_ignore_ascii_case(word))
            .map(|at| Datum::int(at as i64)),
        DataType::BigInt if is_whole() => text::parse_integer(cell).map(Datum::int),
        DataType::Decimal(decimal) if is_whole() => text::parse_decimal(cell, *decimal).map(Datum::wide),
        DataType::Double if !is_code && !cell.starts_with(b"+") => {
            let number = str::from_utf8(cell).ok()?;
            let with_comma = || {
                number
                    .split_once(',')
                    .filter(|_| allows_decimal_comma)
                    .and_then(|_| number.replace(',', ".").parse().ok())
            };
            number.parse().ok().or_else(with_comma).map(Datum::float)
        }
        DataType::Date if cell.len() == 10 && has_year() => text::parse_date(cell).map(|days| Datum::int(days.into())),
        DataType::Timestamp if has_year() && !has_zone() => {
            text::parse_timestamp(cell).or_else(|| text::parse_timestamp(&iso())).map(Datum::wide)
        }
        DataType::TimestampLocal if has_year() => text::parse_timestamp_local(&iso(), zone).map(Datum::wide),
        _ => None,
    }
}

#[derive(Default)]
pub struct Columns(Vec<Candidate>);

struct Candidate {
    name: String,
    is_named: bool,
    /// A bit for each of `TYPES` that has held every value.
    types: u8,
    has_values: bool,
    has_point: bool,
    has_comma: bool,
    /// Whether some comma is not followed by exactly three digits, and so cannot separate thousands.
    has_decimal_comma: bool,
}

impl Candidate {
    fn learn(&mut self, cell: &[u8], allows_decimal_comma: bool) {
        if self.types == 0 || is_missing(cell) {
            return;
        }
        self.has_values = true;
        let is_integer = self.types & 2 != 0 && parse(cell, &DataType::BigInt, false, &Zone::UTC).is_some();
        if is_integer {
            // A double holds fifteen digits.
            self.types &= if cell.len() <= 15 { 0b1110 } else { 0b0110 };
            return;
        }
        for (at, data_type) in TYPES.iter().enumerate() {
            if self.types >> at & 1 == 1 && parse(cell, data_type, allows_decimal_comma, &Zone::UTC).is_none() {
                self.types &= !(1 << at);
            }
        }
        self.has_point |= cell.contains(&b'.');
        if let Some(at) = cell.iter().position(|&byte| byte == b',') {
            self.has_comma = true;
            self.has_decimal_comma |= cell.len() - at != 4 || cell.starts_with(b"0,");
        }
    }

    fn data_type(&self) -> DataType {
        let is_ambiguous = self.has_comma && (self.has_point || !self.has_decimal_comma);
        TYPES
            .get(self.types.trailing_zeros() as usize)
            .filter(|_| self.has_values && !is_ambiguous)
            .cloned()
            .unwrap_or(DataType::String)
    }
}

impl Columns {
    pub fn learn_file(&mut self, file: &Arc<OpenFile>, options: &Options, budget: &mut u64) -> Result<()> {
        let dialect = Dialect::of(file, options)?;
        let mut place = |at: usize| {
            let (name, is_named) = (dialect.name(at), !dialect.names[at].is_empty());
            self.0.iter().position(|known| known.name == name).unwrap_or_else(|| {
                let types = (1 << TYPES.len()) - 1;
                self.0.push(Candidate {
                    name,
                    is_named,
                    types,
                    has_values: false,
                    has_point: false,
                    has_comma: false,
                    has_decimal_comma: false,
                });
                self.0.len() - 1
            })
        };
        let places: Vec<_> = (0..dialect.names.len()).map(&mut place).collect();
        let mut rows = dialect.rows(file, options)?;
        while rows.offset() < *budget && rows.advance()? {
            rows.record
                .iter()
                .zip(&places)
                .for_each(|(cell, &at)| self.0[at].learn(cell.trim_ascii(), dialect.delimiter != b','));
        }
        *budget = budget.saturating_sub(rows.offset());
        Ok(())
    }

    /// Spreadsheets leave columns with neither a name nor a value.
    pub fn fields(&self) -> Vec<Field> {
        self.0
            .iter()
            .filter(|column| column.is_named || column.has_values)
            .map(|column| Field::new(&column.name, column.data_type()))
            .collect()
    }
}

pub struct Reader {
    dialect: Dialect,
    projection: Projection,
    options: Options,
    zone: Zone,
}

impl Reader {
    pub fn new(file: &Arc<OpenFile>, projection: Projection, options: &Options, zone: &Zone) -> Result<Self> {
        Ok(Self { dialect: Dialect::of(file, options)?, projection, options: options.clone(), zone: zone.clone() })
    }

    fn value<'a>(&self, cell: &'a [u8], data_type: &DataType, arena: &'a Arena) -> Option<Datum<'a>> {
        let trimmed = cell.trim_ascii();
        match (data_type, if self.dialect.is_spaced { trimmed } else { cell }) {
            (DataType::String, b"" | b"\\N") => Some(Datum::NULL),
            (DataType::String, [b'"', quoted @ .., b'"']) if self.dialect.is_spaced && cell[0] == b' ' => {
                Some(Datum::text(arena.alloc_str(&text::valid_utf8(quoted, arena).replace("\"\"", "\""))))
            }
            (DataType::String, cell) => Some(Datum::text(text::valid_utf8(cell, arena))),
            _ => parse(trimmed, data_type, self.dialect.delimiter != b',', &self.zone)
                .or_else(|| is_missing(trimmed).then_some(Datum::NULL)),
        }
    }
}

impl RecordReader for Reader {
    /// A line break may be inside quotes.
    fn is_splittable(&self) -> bool {
        false
    }

    fn boundary(&self, _: &OpenFile, offset: u64) -> Result<u64> {
        Ok(offset)
    }

    fn read<'a>(&'a self, file: &Arc<OpenFile>, _: Range<u64>, _: &[Bounds]) -> Result<Batches<'a>> {
        let find = |(position, column): (usize, &'a Field)| {
            Some((position, column, (0..self.dialect.names.len()).find(|&at| self.dialect.name(at) == column.name)?))
        };
        let wanted: Vec<_> = self.projection.wanted().flatten().filter_map(find).collect();
        let (mut rows, mut arena) = (self.dialect.rows(file, &self.options)?, Arena::new());
        Ok(Box::new(move || {
            let mut batch = RowBuilder::new(&self.projection);
            while batch.rows < BATCH_ROWS && rows.advance()? {
                let row = arena.alloc_slice_fill_copy(self.projection.columns.len(), Datum::NULL);
                for &(position, Field { name, data_type }, at) in &wanted {
                    let cell = rows.record.get(at).unwrap_or_default();
                    row[position] = self.value(cell, data_type, &arena).ok_or_else(|| {
                        let cause = format!(
                            "column {name} starts with values of type {data_type}, and '{}' is not one",
                            String::from_utf8_lossy(cell)
                        );
                        rows.error(&cause)
                            .with_help("create an external table over the file, with the types that you mean")
                    })?;
                }
                batch.push(row, rows.offset() as i64);
                arena.reset();
            }
            (batch.rows > 0).then(|| batch.finish()).transpose()
        }))
    }
}
