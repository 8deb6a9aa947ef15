//! Reads statistics and Bloom filters, and decides which rows they rule out.

use skep_types::{DataType, Result, Value};

use super::decimals::rescale;
use super::stripe::StripeStreams;
use crate::file::Tail;
use crate::messages::{BloomFilterIndex, Calendar, ColumnStatistics, StreamKind};
use crate::time::{FIRST_GREGORIAN_DAY, NANOS_PER_DAY, NANOS_PER_MILLI};
use crate::{OrcFile, bloom};

/// The writers that have a number, and the versions of the Java one that matter here.
const JAVA_WRITER: u32 = 0;
const CPP_WRITER: u32 = 1;
const FIRST_WITH_SOUND_STRINGS: u32 = 1;
const WITH_UNSOUND_SHORT_DECIMALS: u32 = 6;

/// Rows are wanted only where a column is not NULL and lies between two values, both included.
#[derive(Clone, Debug)]
pub struct Bounds {
    /// A position in [`OrcFile::fields`]. The values are of that field's type.
    pub column: usize,
    pub min: Option<Value>,
    pub max: Option<Value>,
}

#[derive(Clone, Debug)]
pub struct Statistics {
    /// How many values are not NULL.
    pub values: u64,
    /// True also where the writer did not say.
    pub has_null: bool,
    /// No value lies outside this. For timestamps and long strings it is wider than the values are.
    pub range: Option<(Value, Value)>,
}

impl OrcFile {
    /// What the file records about a field.
    pub fn statistics(&self, field: usize) -> Statistics {
        let column = self.0.columns[field];
        let recorded = self.0.footer.statistics.get(column);
        let values = recorded.and_then(|recorded| recorded.values);
        Statistics {
            values: values.unwrap_or(self.rows()).min(self.rows()),
            has_null: values != Some(self.rows()),
            range: recorded.and_then(|recorded| self.0.range(column, recorded)),
        }
    }
}

impl Tail {
    /// Only Java's writer has ever used the hybrid calendar without saying so.
    pub fn is_hybrid(&self, proleptic_by_default: bool) -> bool {
        match Calendar::try_from(self.footer.calendar()) {
            Ok(Calendar::Hybrid) => true,
            Ok(Calendar::Proleptic) => false,
            _ => !proleptic_by_default && self.footer.writer() == JAVA_WRITER,
        }
    }

    /// The least and greatest value, unless the writer is known to get them wrong.
    fn range(&self, column: usize, recorded: &ColumnStatistics) -> Option<(Value, Value)> {
        let java_version = (self.footer.writer() == JAVA_WRITER).then(|| self.postscript.writer_version());
        let is_original = java_version.is_some_and(|version| version < FIRST_WITH_SOUND_STRINGS);
        let gregorian = |day: i128| day >= FIRST_GREGORIAN_DAY.into() || !self.is_hybrid(false);
        let integers = |min: i128, max: i128| Some((Value::Int(min), Value::Int(max)));
        match self.types[column] {
            _ if recorded.values == Some(0) => None,
            DataType::Boolean => {
                let trues = *recorded.booleans.as_ref()?.trues.first()?;
                integers((trues == recorded.values?).into(), (trues > 0).into())
            }
            DataType::TinyInt | DataType::SmallInt | DataType::Int | DataType::BigInt => {
                let recorded = recorded.integers.as_ref()?;
                integers(recorded.minimum?.into(), recorded.maximum?.into())
            }
            // The bounds pass over NaN, which only the sum betrays.
            DataType::Float | DataType::Double => {
                let recorded = recorded.doubles.as_ref()?;
                let (min, max) = (recorded.minimum?, recorded.maximum?);
                (!recorded.sum?.is_nan() && min <= max).then_some((Value::Float(min), Value::Float(max)))
            }
            DataType::String | DataType::Varchar(_) if !is_original => {
                let recorded = recorded.strings.as_ref()?;
                let text = |exact: &Option<Vec<u8>>, bound: &Option<Vec<u8>>| {
                    let text = str::from_utf8(exact.as_ref().or(bound.as_ref())?).ok()?;
                    (!text.contains(char::REPLACEMENT_CHARACTER)).then(|| Value::text(text))
                };
                text(&recorded.minimum, &recorded.lower_bound).zip(text(&recorded.maximum, &recorded.upper_bound))
            }
            DataType::Decimal(decimal)
                if decimal.precision <= 18 && java_version == Some(WITH_UNSOUND_SHORT_DECIMALS) =>
            {
                None
            }
            DataType::Decimal(decimal) if !is_original => {
                let recorded = recorded.decimals.as_ref()?;
                let parse = |text: &str| {
                    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
                    let digits = format!("{whole}{fraction}").parse().ok()?;
                    rescale(digits, i64::from(decimal.scale) - fraction.len() as i64)
                        .filter(|value| value.unsigned_abs() <= decimal.max_unscaled() as u128)
                };
                integers(parse(recorded.minimum())?, parse(recorded.maximum())?)
            }
            DataType::Date => {
                let recorded = recorded.dates.as_ref()?;
                integers(Some(recorded.minimum?.into()).filter(|&day| gregorian(day))?, recorded.maximum?.into())
            }
            // Writers round to milliseconds in different ways, and some are a second out before 1970.
            DataType::Timestamp | DataType::TimestampLocal => {
                let recorded = recorded.timestamps.as_ref()?;
                let min = (i128::from(recorded.minimum_utc?) - 1000) * NANOS_PER_MILLI;
                let max = (i128::from(recorded.maximum_utc?) + 1001) * NANOS_PER_MILLI;
                integers(min, max).filter(|_| gregorian(min.div_euclid(NANOS_PER_DAY)))
            }
            _ => None,
        }
    }

    pub fn may_match(&self, bounds: &Bounds, recorded: Option<&ColumnStatistics>) -> bool {
        let Some(recorded) = recorded else { return true };
        let Some((least, greatest)) = self.range(self.columns[bounds.column], recorded) else {
            return recorded.values != Some(0);
        };
        bounds.min.as_ref().is_none_or(|min| min.compare(&greatest).is_le())
            && bounds.max.as_ref().is_none_or(|max| max.compare(&least).is_ge())
    }

    /// Early versions of the C++ writer hashed integers wrongly.
    fn has_sound_bloom_filters(&self) -> bool {
        let version = self.footer.software_version();
        self.footer.writer() != CPP_WRITER || !(version.is_empty() || version.starts_with("1.6.") || version == "1.7.0")
    }
}

impl StripeStreams {
    /// Clears the row groups that cannot hold a row within the bounds.
    pub fn rule_out(&self, bounds: &Bounds, wanted: &mut [bool]) -> Result<()> {
        let column = self.file.columns[bounds.column];
        for (wanted, entry) in wanted.iter_mut().zip(&self.row_index(column)?.entries) {
            *wanted &= self.file.may_match(bounds, entry.statistics.as_ref());
        }
        let kinds = [StreamKind::BloomFilterUtf8, StreamKind::BloomFilter];
        let Some(kind) = kinds.into_iter().find(|&kind| self.has(column, kind)) else { return Ok(()) };
        let Some(hash) = self.sought_hash(bounds, kind).filter(|_| wanted.contains(&true)) else { return Ok(()) };
        let index: BloomFilterIndex = self.stream(column, kind)?.message()?;
        for (wanted, filter) in wanted.iter_mut().zip(&index.filters) {
            *wanted &= bloom::may_contain(filter, hash);
        }
        Ok(())
    }

    /// The hash of the one value that the bounds allow, if every writer hashes it alike.
    fn sought_hash(&self, bounds: &Bounds, kind: StreamKind) -> Option<u64> {
        let sought = bounds.min.as_ref().filter(|_| bounds.min == bounds.max && self.file.has_sound_bloom_filters())?;
        match (&self.file.types[self.file.columns[bounds.column]], sought) {
            (DataType::TinyInt, _) if self.file.footer.writer() == CPP_WRITER => None,
            (integer, &Value::Int(value)) if integer.is_integer() => Some(bloom::hash_integer(value as i64)),
            (DataType::Date, &Value::Int(day)) if day >= FIRST_GREGORIAN_DAY.into() => {
                Some(bloom::hash_integer(day as i64))
            }
            (DataType::Double, &Value::Float(value)) if value != 0.0 && !value.is_nan() => {
                Some(bloom::hash_float(value))
            }
            // The older filters hashed text in the writer's own character set.
            (DataType::String | DataType::Varchar(_) | DataType::Binary, Value::Bytes(bytes))
                if kind == StreamKind::BloomFilterUtf8 || bytes.is_ascii() =>
            {
                Some(bloom::hash_bytes(bytes))
            }
            _ => None,
        }
    }
}
