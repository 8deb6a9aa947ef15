//! CSV that no table describes. A column gets a type only if that type holds each of its values as it is written.

use std::borrow::Cow;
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

const CURRENCIES: [char; 6] = ['$', '€', '£', '¥', '₹', '₩'];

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
    let cell = cell.trim_ascii();
    is_number(cell) || TYPES.iter().any(|data_type| parse(cell, data_type, b'.', &Zone::UTC).is_some())
}

pub fn is_number(cell: &[u8]) -> bool {
    let amount = split_currency(cell.trim_ascii()).1;
    [b'.', b','].into_iter().any(|mark| number(&amount, mark).is_some())
}

/// The currency sign before or after an amount, and the rest of the cell.
fn split_currency(cell: &[u8]) -> (Option<char>, Cow<'_, [u8]>) {
    let split = || {
        let text = str::from_utf8(cell).ok().filter(|_| cell.iter().any(|&byte| byte == b'$' || !byte.is_ascii()))?;
        let (at, sign) = text.char_indices().find(|(_, sign)| CURRENCIES.contains(sign))?;
        let (before, after) = (text[..at].trim(), text[at + sign.len_utf8()..].trim());
        (matches!(before, "" | "-" | "(") || after.is_empty()).then(|| (sign, [before, after].concat()))
    };
    match split() {
        Some((sign, amount)) if amount.contains(|digit: char| digit.is_ascii_digit()) => {
            (Some(sign), amount.into_bytes().into())
        }
        _ => (None, cell.into()),
    }
}

/// A leading zero or plus marks a code, such as a postcode or a telephone number.
fn is_code(cell: &[u8]) -> bool {
    matches!(cell, [b'+', ..] | [b'0', b'0'..=b'9', ..] | [b'-', b'0', b'0'..=b'9', ..])
}

/// A number with the decimal `mark`, perhaps as a spreadsheet shows it: with its thousands apart, or with another
/// sign of being negative.
fn number(cell: &[u8], mark: u8) -> Option<f64> {
    let (cell, mark) = (str::from_utf8(cell).ok().filter(|_| !is_code(cell))?, char::from(mark));
    if let (Ok(plain), true) = (cell.parse(), mark == '.' || !cell.contains('.')) {
        return Some(plain);
    }
    let in_accounts = || {
        cell.strip_suffix('-').or_else(|| cell.strip_prefix('(')?.strip_suffix(')')).filter(|rest| rest.contains(mark))
    };
    let negative = cell.strip_prefix(['-', '\u{2212}']).or_else(in_accounts);
    let unsigned = negative.unwrap_or(cell);
    let (whole, fraction) = unsigned.split_once(mark).unwrap_or((unsigned, "0"));
    let groups: Vec<_> = whole.split(['.', ',', '\u{a0}', '\u{202f}']).collect();
    let is_grouped = (1..=3).contains(&groups[0].len())
        && !whole.starts_with('0')
        && groups[1..].iter().all(|group| group.len() == 3);
    let is_number = (groups.len() == 1 || is_grouped) && whole.starts_with(|first: char| first.is_ascii_digit());
    is_number
        .then(|| format!("{}{}.{fraction}", if negative.is_some() { "-" } else { "" }, groups.concat()))?
        .parse()
        .ok()
}

/// Stricter than CAST: nothing is rounded or ignored.
fn parse(cell: &[u8], data_type: &DataType, mark: u8, zone: &Zone) -> Option<Datum<'static>> {
    let is_whole = || !is_code(cell) && cell.strip_prefix(b"-").unwrap_or(cell).iter().all(u8::is_ascii_digit);
    // The year comes first, so slashes leave no doubt. Seconds may be left out, which Hive allows only after a T.
    let iso = |buffer: &mut [u8; 64]| {
        let iso = buffer
            .get_mut(..cell.len())
            .filter(|_| matches!(cell, [_, _, _, _, b'-' | b'/', _, _, b'-' | b'/', _, _, ..]))?;
        iso.copy_from_slice(cell);
        (iso[4], iso[7]) = (b'-', b'-');
        iso.get_mut(10).filter(|byte| **byte == b' ').into_iter().for_each(|byte| *byte = b'T');
        match data_type {
            DataType::Date if iso.len() == 10 => text::parse_date(iso).map(i128::from),
            DataType::Timestamp if iso.iter().skip(11).all(|byte| matches!(byte, b'0'..=b'9' | b':' | b'.')) => {
                text::parse_timestamp(iso)
            }
            DataType::TimestampLocal => text::parse_timestamp_local(iso, zone),
            _ => None,
        }
    };
    match data_type {
        DataType::Boolean => [&b"false"[..], b"true"]
            .iter()
            .position(|word| cell.eq_ignore_ascii_case(word))
            .map(|at| Datum::int(at as i64)),
        DataType::BigInt if is_whole() => text::parse_integer(cell).map(Datum::int),
        DataType::Decimal(decimal) if is_whole() => text::parse_decimal(cell, *decimal).map(Datum::wide),
        DataType::Double => number(cell, mark).map(Datum::float),
        _ => iso(&mut [0; 64]).map(Datum::wide),
    }
}

/// The option, which inference sets, that has the decimal mark of a column whose numbers are not plain.
fn mark_option(column: &str) -> String {
    format!("skep.csv.mark.{column}")
}

/// The option, which inference sets, that has the currency sign of a column's amounts.
fn currency_option(column: &str) -> String {
    format!("skep.csv.currency.{column}")
}

#[derive(Default)]
pub struct Columns(Vec<Candidate>);

#[derive(Default)]
struct Candidate {
    name: String,
    is_named: bool,
    /// For each of `TYPES`, whether it has failed to hold a value.
    ruled_out: [bool; TYPES.len()],
    decimal_comma_ruled_out: bool,
    has_values: bool,
    has_point: bool,
    has_comma: bool,
    /// Whether some value has an exponent, is not finite, or is very long.
    needs_double: bool,
    currency: Option<char>,
}

impl Candidate {
    fn learn(&mut self, cell: &[u8], allows_decimal_comma: bool) {
        if (self.ruled_out == [true; TYPES.len()] && self.decimal_comma_ruled_out) || is_missing(cell) {
            return;
        }
        let (currency, cell) = split_currency(cell);
        let cell = &*cell;
        if currency.is_some_and(|sign| *self.currency.get_or_insert(sign) != sign) {
            (self.ruled_out, self.decimal_comma_ruled_out) = ([true; TYPES.len()], true);
        }
        // A double holds only fifteen digits.
        let is_long_integer = cell.len() > 15 && cell[1..].iter().all(u8::is_ascii_digit);
        let is_bigint = !self.ruled_out[1] && parse(cell, &DataType::BigInt, b'.', &Zone::UTC).is_some();
        for (ruled_out, data_type) in self.ruled_out.iter_mut().zip(&TYPES).filter(|(ruled_out, _)| !**ruled_out) {
            *ruled_out = match data_type {
                DataType::Double if is_long_integer => true,
                _ if currency.is_some() && !data_type.is_numeric() => true,
                _ if is_bigint => !data_type.is_numeric(),
                _ => parse(cell, data_type, b'.', &Zone::UTC).is_none(),
            };
        }
        self.decimal_comma_ruled_out =
            self.decimal_comma_ruled_out || !allows_decimal_comma || (!is_bigint && number(cell, b',').is_none());
        self.has_values = true;
        self.has_point |= cell.contains(&b'.');
        self.has_comma |= cell.contains(&b',');
        self.needs_double |= cell.len() > 18 || cell.iter().any(u8::is_ascii_alphabetic);
    }

    /// The first type that holds every value, with a decimal point.
    fn plain_type(&self) -> Option<&'static DataType> {
        TYPES.iter().zip(self.ruled_out).find(|(_, ruled_out)| !ruled_out).map(|(data_type, _)| data_type)
    }

    /// The decimal mark that the column's own values prove.
    fn proven_mark(&self) -> Option<u8> {
        match (self.plain_type(), self.decimal_comma_ruled_out) {
            (Some(DataType::Double), true) if self.has_point => Some(b'.'),
            (None, false) if self.has_comma => Some(b','),
            _ => None,
        }
    }

    /// The type, and the decimal mark unless the values are plain. `1,234` and `1.234` could each be either of two
    /// numbers, so they go by the `marks` that other columns prove.
    fn reading(&self, marks: &[u8]) -> (DataType, Option<u8>) {
        let mark = match (self.proven_mark(), self.plain_type(), marks) {
            (Some(mark), ..) => mark,
            (_, Some(DataType::Double), _) if !self.has_point && !self.has_comma => b'.',
            (_, Some(DataType::Double), &[mark]) if mark == b'.' || !self.decimal_comma_ruled_out => mark,
            (_, Some(DataType::Double), []) if !self.has_comma => b'.',
            (_, Some(data_type), _) if self.has_values && *data_type != DataType::Double => {
                return (data_type.clone(), None);
            }
            _ => return (DataType::String, None),
        };
        let has_fractions = self.needs_double || if mark == b'.' { self.has_point } else { self.has_comma };
        (if has_fractions { DataType::Double } else { DataType::BigInt }, Some(mark))
    }
}

impl Columns {
    pub fn learn_file(&mut self, file: &Arc<OpenFile>, options: &Options, budget: &mut u64) -> Result<()> {
        let dialect = Dialect::of(file, options)?;
        let mut place = |at: usize| {
            let (name, is_named) = (dialect.name(at), !dialect.names[at].is_empty());
            self.0.iter().position(|known| known.name == name).unwrap_or_else(|| {
                self.0.push(Candidate { name, is_named, ..Default::default() });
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

    fn marks(&self) -> Vec<u8> {
        [b'.', b',']
            .into_iter()
            .filter(|&mark| self.0.iter().any(|column| column.proven_mark() == Some(mark)))
            .collect()
    }

    pub fn record_notations(&self, options: &mut Options) {
        let marks = self.marks();
        for column in &self.0 {
            if let Some(mark) = column.reading(&marks).1 {
                options.add_property(&mark_option(&column.name), &char::from(mark).to_string());
            }
            if let Some(sign) = column.currency {
                options.add_property(&currency_option(&column.name), &sign.to_string());
            }
        }
    }

    /// Spreadsheets leave columns with neither a name nor a value.
    pub fn fields(&self) -> Vec<Field> {
        let marks = self.marks();
        self.0
            .iter()
            .filter(|column| column.is_named || column.has_values)
            .map(|column| Field::new(&column.name, column.reading(&marks).0))
            .collect()
    }
}

/// How a column's numbers are written.
#[derive(Clone, Copy)]
struct Notation {
    mark: Option<u8>,
    currency: Option<char>,
}

impl Notation {
    fn of(column: &str, options: &Options) -> Self {
        Self {
            mark: options.get(&mark_option(column)).and_then(|mark| mark.bytes().next()),
            currency: options.get(&currency_option(column)).and_then(|sign| sign.chars().next()),
        }
    }

    fn parse(self, cell: &[u8], data_type: &DataType, zone: &Zone) -> Option<Datum<'static>> {
        let (currency, cell) = if self.currency.is_some() { split_currency(cell) } else { (None, cell.into()) };
        if currency.is_some() && currency != self.currency {
            return None;
        }
        parse(&cell, data_type, self.mark.unwrap_or(b'.'), zone).or_else(|| {
            let mark = self.mark.filter(|mark| *data_type == DataType::BigInt && !cell.contains(mark))?;
            let whole = number(&cell, mark).filter(|whole| whole.fract() == 0.0 && whole.abs() < 1e15)?;
            Some(Datum::int(whole as i64))
        })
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

    fn value<'a>(
        &self,
        cell: &'a [u8],
        data_type: &DataType,
        notation: Notation,
        arena: &'a Arena,
    ) -> Option<Datum<'a>> {
        let trimmed = cell.trim_ascii();
        match (data_type, if self.dialect.is_spaced { trimmed } else { cell }) {
            (DataType::String, b"" | b"\\N") => Some(Datum::NULL),
            (DataType::String, [b'"', quoted @ .., b'"']) if self.dialect.is_spaced && cell[0] == b' ' => {
                Some(Datum::text(arena.alloc_str(&text::valid_utf8(quoted, arena).replace("\"\"", "\""))))
            }
            (DataType::String, cell) => Some(Datum::text(text::valid_utf8(cell, arena))),
            _ => notation.parse(trimmed, data_type, &self.zone).or_else(|| is_missing(trimmed).then_some(Datum::NULL)),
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
            Some((
                position,
                column,
                Notation::of(&column.name, &self.options),
                (0..self.dialect.names.len()).find(|&at| self.dialect.name(at) == column.name)?,
            ))
        };
        let wanted: Vec<_> = self.projection.wanted().flatten().filter_map(find).collect();
        let (mut rows, mut arena) = (self.dialect.rows(file, &self.options)?, Arena::new());
        Ok(Box::new(move || {
            let mut batch = RowBuilder::new(&self.projection);
            while batch.rows < BATCH_ROWS && rows.advance()? {
                let row = arena.alloc_slice_fill_copy(self.projection.columns.len(), Datum::NULL);
                for &(position, Field { name, data_type }, notation, at) in &wanted {
                    let cell = rows.record.get(at).unwrap_or_default();
                    row[position] = self.value(cell, data_type, notation, &arena).ok_or_else(|| {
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
