//! The statistics of a row group, which add up to those of its stripe and file.

use skep_types::DataType;

use crate::messages::{
    BinaryStatistics, BooleanStatistics, ColumnStatistics, DateStatistics, DecimalStatistics, DoubleStatistics,
    IntegerStatistics, StringStatistics, TimestampStatistics,
};
use crate::time::NANOS_PER_MILLI;

/// Longer strings are recorded by a prefix.
const MAX_STRING_LENGTH: usize = 1024;

#[derive(Clone, Default)]
pub struct Summary {
    pub values: u64,
    pub has_null: bool,
    pub bytes_on_disk: u64,
    pub extent: Extent,
}

#[derive(Clone, Default)]
pub enum Extent {
    #[default]
    None,
    /// The sum is absent once it has overflowed.
    Integers {
        min: i128,
        max: i128,
        sum: Option<i128>,
    },
    Floats {
        min: f64,
        max: f64,
        sum: f64,
    },
    Strings {
        min: Vec<u8>,
        max: Vec<u8>,
        length: i64,
    },
}

impl Extent {
    pub fn of_integers(values: &[i64]) -> Self {
        let Some(&first) = values.first() else { return Self::None };
        let add =
            |(min, max, sum): (i64, i64, i128), &value: &i64| (min.min(value), max.max(value), sum + i128::from(value));
        let (min, max, sum) = values.iter().fold((first, first, 0), add);
        Self::Integers { min: min.into(), max: max.into(), sum: Some(sum) }
    }

    pub fn of_wide_integers(values: &[i128]) -> Self {
        let (Some(&min), Some(&max)) = (values.iter().min(), values.iter().max()) else { return Self::None };
        Self::Integers { min, max, sum: values.iter().try_fold(0i128, |sum, &value| sum.checked_add(value)) }
    }

    pub fn of_floats(values: &[f64]) -> Self {
        let Some(&first) = values.first() else { return Self::None };
        let add = |(min, max, sum): (f64, f64, f64), &value: &f64| (min.min(value), max.max(value), sum + value);
        let (min, max, sum) = values.iter().fold((first, first, 0.0), add);
        Self::Floats { min, max, sum }
    }

    /// Keeps a little more of each string than a file records.
    pub fn of_strings(min: &[u8], max: &[u8], length: usize) -> Self {
        let head = |text: &[u8]| text[..text.len().min(MAX_STRING_LENGTH + 1)].to_vec();
        Self::Strings { min: head(min), max: head(max), length: length as i64 }
    }
}

impl Summary {
    pub fn add(&mut self, other: &Self) {
        self.values += other.values;
        self.has_null |= other.has_null;
        self.bytes_on_disk += other.bytes_on_disk;
        self.extent = match (std::mem::take(&mut self.extent), other.extent.clone()) {
            (Extent::Integers { min, max, sum }, Extent::Integers { min: low, max: high, sum: more }) => {
                let sum = sum.zip(more).and_then(|(sum, more)| sum.checked_add(more));
                Extent::Integers { min: min.min(low), max: max.max(high), sum }
            }
            (Extent::Floats { min, max, sum }, Extent::Floats { min: low, max: high, sum: more }) => {
                Extent::Floats { min: min.min(low), max: max.max(high), sum: sum + more }
            }
            (Extent::Strings { min, max, length }, Extent::Strings { min: low, max: high, length: more }) => {
                Extent::Strings { min: min.min(low), max: max.max(high), length: length + more }
            }
            (Extent::None, extent) | (extent, _) => extent,
        };
    }

    pub fn to_message(&self, data_type: &DataType) -> ColumnStatistics {
        let mut message = ColumnStatistics {
            values: Some(self.values),
            has_null: Some(self.has_null),
            bytes_on_disk: Some(self.bytes_on_disk).filter(|&bytes| bytes > 0),
            ..Default::default()
        };
        let (min, max, sum) = match self.extent {
            Extent::Integers { min, max, sum } => (Some(min), Some(max), sum),
            _ => (None, None, Some(0)),
        };
        let long = |value: Option<i128>| i64::try_from(value?).ok();
        match (data_type, &self.extent) {
            (DataType::Boolean, _) => {
                message.booleans = Some(BooleanStatistics { trues: vec![sum.unwrap_or(0) as u64] })
            }
            (DataType::TinyInt | DataType::SmallInt | DataType::Int | DataType::BigInt, _) => {
                message.integers = Some(IntegerStatistics { minimum: long(min), maximum: long(max), sum: long(sum) });
            }
            (DataType::Date, _) => {
                let day = |value: Option<i128>| value.map(|day| day as i32);
                message.dates = Some(DateStatistics { minimum: day(min), maximum: day(max) });
            }
            (DataType::Timestamp | DataType::TimestampLocal, _) => {
                let millis = |nanos: Option<i128>| long(nanos.map(|nanos| nanos.div_euclid(NANOS_PER_MILLI)));
                message.timestamps = Some(TimestampStatistics {
                    minimum_utc: millis(min),
                    maximum_utc: millis(max),
                    ..Default::default()
                });
            }
            (DataType::Decimal(decimal), _) => {
                let text = |value: Option<i128>| value.map(|value| decimal_text(value, decimal.scale));
                let sum = text(sum.filter(|sum| sum.unsigned_abs() < 10u128.pow(38)));
                message.decimals = Some(DecimalStatistics { minimum: text(min), maximum: text(max), sum });
            }
            (_, &Extent::Floats { min, max, sum }) => {
                message.doubles = Some(DoubleStatistics { minimum: Some(min), maximum: Some(max), sum: Some(sum) });
            }
            (DataType::Float | DataType::Double, _) => message.doubles = Some(DoubleStatistics::default()),
            (DataType::Binary, Extent::Strings { length, .. }) => {
                message.binary = Some(BinaryStatistics { sum: Some(*length) })
            }
            (_, Extent::Strings { min, max, length }) => message.strings = Some(string_statistics(min, max, *length)),
            (text, _) if text.is_text() => message.strings = Some(StringStatistics::default()),
            _ => {}
        }
        message
    }
}

fn string_statistics(min: &[u8], max: &[u8], length: i64) -> StringStatistics {
    let prefix =
        |text: &[u8]| text[..MAX_STRING_LENGTH].utf8_chunks().next().map_or("", |chunk| chunk.valid()).to_owned();
    let mut message = StringStatistics { sum: Some(length), ..Default::default() };
    match min.len() {
        ..=MAX_STRING_LENGTH => message.minimum = Some(min.to_vec()),
        _ => message.lower_bound = Some(prefix(min).into_bytes()),
    }
    match max.len() {
        ..=MAX_STRING_LENGTH => message.maximum = Some(max.to_vec()),
        _ => message.upper_bound = successor(prefix(max)).map(String::into_bytes),
    }
    message
}

/// A string that is greater than all that start with this one.
fn successor(mut prefix: String) -> Option<String> {
    loop {
        if let Some(next) = (prefix.pop()?..=char::MAX).nth(1) {
            prefix.push(next);
            return Some(prefix);
        }
    }
}

/// With no trailing zeros, as Hive prints it.
pub fn decimal_text(unscaled: i128, scale: u8) -> String {
    let digits = format!("{:01$}", unscaled.unsigned_abs(), usize::from(scale) + 1);
    let (whole, fraction) = digits.split_at(digits.len() - usize::from(scale));
    let fraction = fraction.trim_end_matches('0');
    format!("{}{whole}{}{fraction}", if unscaled < 0 { "-" } else { "" }, if fraction.is_empty() { "" } else { "." })
}
