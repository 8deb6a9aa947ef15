//! Where ORC's reader converts a column of an older type differently from CAST.

use skep_types::{Arena, DataType, Datum, decimal};

/// The type as which a stored value is converted, and the value as that. The rest is as CAST in UTC.
pub fn prepare<'a>(value: Datum<'a>, from: &DataType, to: &DataType, arena: &'a Arena) -> (Datum<'a>, DataType) {
    let is_whole = to.is_integer() || *to == DataType::Boolean;
    match from {
        DataType::Float => (value, DataType::Double),
        DataType::Decimal(stored) if to.is_text() => {
            let (digits, scale) = decimal::normalize(value.as_wide(), stored.scale);
            (Datum::wide(digits), DataType::decimal(stored.precision, scale))
        }
        DataType::Binary if to.is_text() => {
            let digit = |value: u8| b"0123456789abcdef"[usize::from(value)];
            let spaced = value.as_bytes().iter().flat_map(|byte| [digit(byte >> 4), digit(byte & 15), b' ']);
            let text = bumpalo::collections::Vec::from_iter_in(spaced, arena).into_bump_slice();
            (Datum::bytes(text.trim_ascii_end()), DataType::String)
        }
        // A whole number of seconds, where CAST takes milliseconds.
        _ if *to == DataType::Timestamp && (from.is_integer() || *from == DataType::Boolean) => {
            (value, DataType::decimal(19, 0))
        }
        _ if is_whole && from.is_text() => {
            let number = str::from_utf8(value.as_bytes()).ok().and_then(|text| text.parse().ok());
            (number.map_or(Datum::NULL, Datum::int), DataType::BigInt)
        }
        _ => (value, from.clone()),
    }
}
